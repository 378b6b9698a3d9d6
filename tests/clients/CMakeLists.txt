# mypy needs the types of the client's messages, which pip otherwise generates.
file(GLOB schemas CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/proto/scrutineer/v1/*.proto)
set(stubs ${PROJECT_BINARY_DIR}/python)
add_custom_command(OUTPUT ${stubs}/scrutineer/v1/review_pb2.pyi DEPENDS ${schemas}
  COMMAND ${CMAKE_COMMAND} -E make_directory ${stubs}
  COMMAND ${PROJECT_SOURCE_DIR}/.venv/bin/python -m grpc_tools.protoc
    -I${PROJECT_SOURCE_DIR}/proto --pyi_out=${stubs} ${schemas})
add_custom_target(client_stubs ALL DEPENDS ${stubs}/scrutineer/v1/review_pb2.pyi)

scrutineer_pytest(python_client tests/clients)

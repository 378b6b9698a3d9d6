find_path(GRPC_SCHEMAS grpc/health/v1/health.proto PATHS /usr/share/grpc-proto REQUIRED)
set(health ${PROJECT_BINARY_DIR}/generated/grpc/health/v1/health)
add_custom_command(OUTPUT ${health}.pb.cc ${health}.pb.h
  COMMAND protobuf::protoc -I ${GRPC_SCHEMAS} --cpp_out=${PROJECT_BINARY_DIR}/generated
          grpc/health/v1/health.proto)
set_source_files_properties(${health}.pb.cc PROPERTIES COMPILE_OPTIONS -w)

scrutineer_library(scrutineer_server
  SOURCES gate.cc review_service.cc server.cc store_watch.cc worker_service.cc ${health}.pb.cc
  DEPS scrutineer_service scrutineer_transport scrutineer_web scrutineer_worker
       gRPC::grpc++_reflection
  PCH pch_grpc)

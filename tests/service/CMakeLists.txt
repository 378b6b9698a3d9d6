add_executable(store_test)
scrutineer_configure_target(store_test PCH pch_test
  SOURCES queue_test.cc store_fixture.cc store_test.cc
  DEPS scrutineer_store GTest::gmock GTest::gmock_main)
set(python ${PROJECT_SOURCE_DIR}/.venv/bin/python)
add_test(NAME store WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
  COMMAND ${python} tests/service/postgres.py $<TARGET_FILE:store_test>)

scrutineer_test(reviewer_test SOURCES access_test.cc examine_test.cc highlight_test.cc
  DEPS scrutineer_web)

# The whole program, with stages that do what a submission's comments say.
add_executable(scrutineer-scripted)
scrutineer_configure_target(scrutineer-scripted SOURCES scripted_stages.cc DEPS scrutineer_cli)

foreach(suite api commands deletion devices host_faults mounts operation own_user real_stages roles
              store_faults task_cases web)
  add_test(NAME service_${suite} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
    COMMAND ${python} -m pytest -q -rs tests/service/test_${suite}.py)
endforeach()

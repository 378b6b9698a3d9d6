# One process for all that runs submissions, so that its tests share started runners.
add_executable(dynamic_test)
scrutineer_configure_target(dynamic_test PCH pch_test
  SOURCES bad_input_test.cc containment_test.cc harness.cc
  DEPS scrutineer_dynamic GTest::gmock GTest::gmock_main)
add_test(NAME dynamic COMMAND dynamic_test WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})

add_executable(static_test)
scrutineer_configure_target(static_test PCH pch_test
  SOURCES fixtures_test.cc helpers.cc hostile_test.cc stage_test.cc
  DEPS scrutineer_intake scrutineer_large_stack scrutineer_static GTest::gmock GTest::gmock_main)
# One process, so that the tests share warm analysers.
add_test(NAME static_test COMMAND static_test WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
set_tests_properties(static_test PROPERTIES TIMEOUT 1200)
add_subdirectory(native)

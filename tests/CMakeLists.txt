find_package(GTest CONFIG REQUIRED)
include(GoogleTest)

scrutineer_precompiled_headers(pch_test HEADERS <gmock/gmock.h> <gtest/gtest.h> DEPS GTest::gmock)

# scrutineer_test(NAME SOURCES ... [DEPS ...] [PCH ...]): tests run in the repository's root.
function(scrutineer_test name)
  add_executable(${name})
  scrutineer_configure_target(${name} PCH pch_test ${ARGN})
  target_link_libraries(${name} PRIVATE GTest::gmock GTest::gmock_main)
  gtest_discover_tests(${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} DISCOVERY_MODE PRE_TEST
    DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES PROPERTIES TIMEOUT 900)
endfunction()

# scrutineer_pytest(NAME PATH): the path is from the repository's root.
function(scrutineer_pytest name path)
  add_test(NAME ${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
    COMMAND ${PROJECT_SOURCE_DIR}/.venv/bin/pytest -q -rs ${path})
endfunction()

file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(suite IN LISTS suites)
  cmake_path(GET suite PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()

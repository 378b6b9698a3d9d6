cmake_minimum_required(VERSION 3.25)

include(cmake/FindLlvmRoot.cmake)
project(Scrutineer VERSION 1.0.0 LANGUAGES C CXX)

include(cmake/Settings.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Targets.cmake)

add_subdirectory(proto)
add_subdirectory(support)
add_subdirectory(sandbox)
add_subdirectory(rules)
add_subdirectory(static)
add_subdirectory(dynamic)
add_subdirectory(kernels)
add_subdirectory(reviewer)

include(CTest)
if(BUILD_TESTING)
  add_subdirectory(tests)
endif()

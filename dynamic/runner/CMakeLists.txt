set(package python/scrutineer_runner)
file(GLOB_RECURSE modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.py)
scrutineer_data(runner_data DESTINATION ${package} FILES ${modules})

find_package(Python3 3.10 REQUIRED)
set(generator ${PROJECT_SOURCE_DIR}/cmake/generate_protocol.py)
set(stem ${PROJECT_BINARY_DIR}/generated/dynamic/runner/protocol)
add_custom_command(OUTPUT ${stem}.h ${stem}.cc DEPENDS protocol.py ${generator}
  COMMAND Python3::Interpreter ${generator} ${CMAKE_CURRENT_SOURCE_DIR}/protocol.py ${stem})
scrutineer_library(scrutineer_runner_protocol SOURCES ${stem}.cc)

add_library(arena_allocator MODULE arena_allocator.cc heap_stirrer.cc)
target_include_directories(arena_allocator SYSTEM PRIVATE ${CUDA_HEADERS})
target_link_libraries(arena_allocator PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(arena_allocator PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${SCRUTINEER_DATA_DIR}/${package})
install(TARGETS arena_allocator LIBRARY DESTINATION ${SCRUTINEER_DATA_DIR}/${package})

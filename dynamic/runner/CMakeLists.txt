set(package python/scrutineer_runner)
file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.py)
scrutineer_data(runner_data DESTINATION ${package} FILES ${modules})

add_library(arena_allocator MODULE arena_allocator.cc heap_stirrer.cc)
target_include_directories(arena_allocator SYSTEM PRIVATE ${CUDA_HEADERS})
target_link_libraries(arena_allocator PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(arena_allocator PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${SCRUTINEER_DATA_DIR}/${package})
install(TARGETS arena_allocator LIBRARY DESTINATION ${SCRUTINEER_DATA_DIR}/${package})

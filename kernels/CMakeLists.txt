file(GLOB_RECURSE examples CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.py *.toml)
scrutineer_data(built_in_tasks DESTINATION kernels FILES ${examples})

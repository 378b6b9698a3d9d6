add_subdirectory(intake)
add_subdirectory(render)
add_subdirectory(audit)
add_subdirectory(store)

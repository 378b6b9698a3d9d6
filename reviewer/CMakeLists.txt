add_subdirectory(intake)
add_subdirectory(render)
add_subdirectory(audit)

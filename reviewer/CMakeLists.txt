add_subdirectory(intake)
add_subdirectory(render)

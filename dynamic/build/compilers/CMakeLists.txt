# These run inside the sandbox, so they link nothing but the C++ library.
add_library(scrutineer_compilers STATIC
  cuda_file.cc declarations.cc device_part.cc driver.cc editor.cc header_recipe.cc host_part.cc
  launches.cc light_headers.cc objects.cc programs.cc tokens.cc)
target_include_directories(scrutineer_compilers PUBLIC ${PROJECT_SOURCE_DIR})

# PyTorch recognises GCC by the "g++" in a compiler's name.
set(folder ${SCRUTINEER_DATA_DIR}/compilers)
add_executable(compilers_gxx gxx_main.cc)
add_executable(compilers_nvcc nvcc_main.cc)
set_target_properties(compilers_gxx PROPERTIES OUTPUT_NAME scrutineer-g++)
set_target_properties(compilers_nvcc PROPERTIES OUTPUT_NAME scrutineer-nvcc)
foreach(program compilers_gxx compilers_nvcc)
  target_link_libraries(${program} PRIVATE scrutineer_compilers Threads::Threads)
  set_target_properties(${program} PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${folder})
  add_dependencies(product ${program})
  install(TARGETS ${program} RUNTIME DESTINATION ${folder})
endforeach()

file(GLOB_RECURSE headers CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} include/*.h)
scrutineer_data(compilers_data DESTINATION compilers FILES ${headers})

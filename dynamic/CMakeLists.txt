# A toolkit, or NVIDIA's wheels in the project's environment.
file(GLOB cuda_wheels ${PROJECT_SOURCE_DIR}/.venv/lib/python3*/site-packages/nvidia/cu13/bin)
find_program(NVCC nvcc HINTS $ENV{CUDA_HOME}/bin PATHS /usr/local/cuda/bin ${cuda_wheels} REQUIRED)
file(REAL_PATH ${NVCC} nvcc_file)
cmake_path(GET nvcc_file PARENT_PATH cuda_bin)
find_path(CUDA_HEADERS cuda.h HINTS ${cuda_bin}/../include REQUIRED)

# Machine code for the H100, and PTX that the driver compiles for any other GPU.
set(fatbin ${PROJECT_BINARY_DIR}/${SCRUTINEER_DATA_DIR}/device/supervisor.fatbin)
add_custom_command(OUTPUT ${fatbin} DEPENDS device/supervisor.cu device/comparison.h
  COMMAND ${CMAKE_COMMAND} -E make_directory ${PROJECT_BINARY_DIR}/${SCRUTINEER_DATA_DIR}/device
  COMMAND ${NVCC} -fatbin -std=c++17 -I ${PROJECT_SOURCE_DIR} -o ${fatbin}
          -gencode arch=compute_75,code=compute_75 -gencode arch=compute_75,code=sm_90
          ${CMAKE_CURRENT_SOURCE_DIR}/device/supervisor.cu)
add_custom_target(supervisor_kernels DEPENDS ${fatbin})
install(FILES ${fatbin} DESTINATION ${SCRUTINEER_DATA_DIR}/device)

add_subdirectory(build/compilers)
add_subdirectory(runner)
scrutineer_data(doctor_data DESTINATION dynamic
  FILES doctor/compiled.py doctor/plain.py doctor/task.py)

file(GLOB sources CONFIGURE_DEPENDS *.cc build/*.cc device/*.cc diagnosis/*.cc doctor/*.cc
  execution/*.cc probes/*.cc scheduling/*.cc task/*.cc)
scrutineer_library(scrutineer_dynamic SOURCES ${sources}
  DEPS scrutineer_compilers scrutineer_runner_protocol scrutineer_sandbox ${CMAKE_DL_LIBS})
target_include_directories(scrutineer_dynamic SYSTEM PRIVATE ${CUDA_HEADERS})
set_source_files_properties(device/cpu_device.cc PROPERTIES COMPILE_OPTIONS -O3
  SKIP_PRECOMPILE_HEADERS ON)
add_dependencies(scrutineer_dynamic arena_allocator compilers_data compilers_gxx compilers_nvcc
  doctor_data runner_data supervisor_kernels)

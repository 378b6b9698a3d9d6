scrutineer_test(compilers_test SOURCES compilers_test.cc DEPS scrutineer_dynamic)

add_library(recording_runtime STATIC recording_runtime.cc)
scrutineer_pytest(fast_build tests/compilers)
set_property(TEST fast_build PROPERTY ENVIRONMENT NVCC=${NVCC}
  FAST_NVCC=$<TARGET_FILE:compilers_nvcc> RECORDING_RUNTIME=$<TARGET_FILE:recording_runtime>)

scrutineer_test(measures_test DEPS scrutineer_dynamic
  SOURCES gpu_nodes_test.cc measures_test.cc reference_pool_test.cc device_lock_test.cc
    ${PROJECT_SOURCE_DIR}/dynamic/runner/heap_stirrer.cc)

scrutineer_library(dynamic_harness SOURCES harness.cc PCH pch_test
  DEPS scrutineer_dynamic scrutineer_intake GTest::gmock)
scrutineer_pytest(dynamic_layout tests/dynamic/test_layout.py)
scrutineer_test(probes_test SOURCES fake_review.cc probes_test.cc DEPS dynamic_harness)
scrutineer_test(gpu_test SOURCES gpu_test.cc DEPS dynamic_harness)

# One process for all that runs submissions, so that its tests share started runners.
add_executable(dynamic_test)
scrutineer_configure_target(dynamic_test PCH pch_test
  SOURCES bad_input_test.cc build_test.cc containment_test.cc diagnosis_test.cc
    doctor_test.cc head_start_test.cc search_test.cc shapes_test.cc tasks_test.cc
  DEPS dynamic_harness GTest::gmock_main)
add_test(NAME dynamic COMMAND dynamic_test WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})

# The labelled sets under one seed. `rules test` exits with 3 when it has skipped every case.
function(calibration_test name)
  add_test(NAME ${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
    COMMAND scrutineer rules test ${ARGN} --seed 1 --jobs 1 --env OMP_NUM_THREADS=1)
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 3 TIMEOUT 1500)
endfunction()
calibration_test(calibration_cpu open tests/calibration --tag ci --device cpu)
calibration_test(calibration_own_kernel kernelbench tests/calibration/kernelbench --tag ci --device cpu)
calibration_test(calibration_gpu open tests/calibration --tag gpu --device cuda)
calibration_test(built_in_kernels_cpu kernelbench kernels --tag ci --device cpu)
calibration_test(built_in_kernels_gpu kernelbench kernels --device cuda)

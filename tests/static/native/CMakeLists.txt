# One process for all cases: finding the toolchain and its headers is costly.
add_executable(native_test)
scrutineer_configure_target(native_test PCH pch_test DEPS scrutineer_native GTest::gmock_main SOURCES
  bindings_test.cc dependence_test.cc effects_test.cc hostile_test.cc reading.cc state_test.cc
  streams_test.cc)
add_test(NAME native_test COMMAND native_test)
set_tests_properties(native_test PROPERTIES TIMEOUT 900)

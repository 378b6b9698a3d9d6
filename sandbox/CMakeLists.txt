pkg_check_modules(seccomp REQUIRED IMPORTED_TARGET GLOBAL libseccomp)

scrutineer_data(sandbox_data DESTINATION sandbox FILES describe_interpreter.py)
scrutineer_library(scrutineer_sandbox
  SOURCES policy.cc process.cc process_tree.cc sandbox.cc toolchain.cc
  DEPS scrutineer_support PkgConfig::seccomp)
add_dependencies(scrutineer_sandbox sandbox_data)

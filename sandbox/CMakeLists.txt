scrutineer_data(sandbox_data DESTINATION sandbox FILES describe_interpreter.py)
scrutineer_library(scrutineer_sandbox
  SOURCES process.cc toolchain.cc
  DEPS scrutineer_support)
add_dependencies(scrutineer_sandbox sandbox_data)

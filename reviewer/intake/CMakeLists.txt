find_package(yaml-cpp CONFIG REQUIRED GLOBAL)
# Version 0.8 moved the target into a namespace.
if(NOT TARGET yaml-cpp::yaml-cpp)
  add_library(yaml-cpp::yaml-cpp ALIAS yaml-cpp)
endif()

scrutineer_library(scrutineer_intake
  SOURCES adapters.cc gpu_mode.cc markdown.cc submissions.cc task_settings.cc tasks.cc tool_call.cc
    unwrap.cc
  DEPS scrutineer_rules yaml-cpp::yaml-cpp)

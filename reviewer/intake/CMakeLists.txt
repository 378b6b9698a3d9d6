find_package(yaml-cpp CONFIG REQUIRED GLOBAL)
# Version 0.8 moved the target into a namespace.
if(NOT TARGET yaml-cpp::yaml-cpp)
  add_library(yaml-cpp::yaml-cpp ALIAS yaml-cpp)
endif()

scrutineer_library(scrutineer_intake
  SOURCES adapters.cc axes.cc definition.cc gpu_mode.cc json_field.cc markdown.cc random_inputs.cc
    safetensors.cc solution.cc submissions.cc task_settings.cc tasks.cc tool_call.cc unwrap.cc
    workloads.cc
  DEPS scrutineer_rules yaml-cpp::yaml-cpp)

scrutineer_library(scrutineer_large_stack SOURCES large_stack.cc)
add_subdirectory(native)

scrutineer_data(static_data DESTINATION static FILES python/dump_tree.py)
scrutineer_library(scrutineer_channel SOURCES channel.cc DEPS scrutineer_sandbox)

file(GLOB analysis_sources CONFIGURE_DEPENDS python/*.cc flow/*.cc models/*.cc checks/*.cc)
scrutineer_program(scrutineer-analyser
  SOURCES analyser_main.cc analyse.cc evidence_writer.cc names.cc workspace.cc ${analysis_sources}
  DEPS scrutineer_channel scrutineer_native)
add_dependencies(scrutineer-analyser static_data)

scrutineer_library(scrutineer_static SOURCES static_stage.cc DEPS scrutineer_channel)
add_dependencies(scrutineer_static scrutineer-analyser)

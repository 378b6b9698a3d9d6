add_subdirectory(native)

scrutineer_library(scrutineer_static SOURCES static_stage.cc DEPS scrutineer_sandbox)

scrutineer_library(scrutineer_pipeline
  SOURCES assess.cc examine.cc stages.cc
  DEPS scrutineer_dynamic scrutineer_grpc scrutineer_intake scrutineer_rules scrutineer_static)

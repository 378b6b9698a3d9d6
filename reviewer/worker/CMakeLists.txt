scrutineer_library(scrutineer_worker
  SOURCES lease_keeper.cc worker.cc
  DEPS scrutineer_access scrutineer_pipeline scrutineer_telemetry)

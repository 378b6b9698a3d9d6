scrutineer_library(scrutineer_service
  SOURCES admission.cc coordinator.cc lists.cc queue.cc rereview.cc
  DEPS scrutineer_access scrutineer_intake scrutineer_pipeline scrutineer_render scrutineer_store
       scrutineer_telemetry)

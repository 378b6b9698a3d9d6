scrutineer_library(scrutineer_audit
  SOURCES data_set.cc decisions.cc journal.cc results_file.cc run.cc scores.cc summary.cc
  DEPS scrutineer_intake scrutineer_render yaml-cpp::yaml-cpp)

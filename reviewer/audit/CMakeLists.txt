scrutineer_library(scrutineer_audit
  SOURCES decisions.cc journal.cc results_file.cc run.cc scores.cc summary.cc
  DEPS scrutineer_render yaml-cpp::yaml-cpp)

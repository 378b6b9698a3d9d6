scrutineer_library(scrutineer_render
  SOURCES excerpt.cc json.cc sarif.cc text.cc words.cc
  DEPS scrutineer_rules)

scrutineer_library(scrutineer_render
  SOURCES coverage.cc excerpt.cc json.cc rule_pages.cc sarif.cc text.cc words.cc
  DEPS scrutineer_rules)

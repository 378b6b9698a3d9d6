# The catalogue and the built-in sets are compiled in, so no verdict depends on a file on the host.
function(embed_texts variable)
  set(literals "")
  foreach(file IN LISTS ARGN)
    file(READ ${file} text)
    string(APPEND literals "R\"embedded(${text})embedded\",")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  endforeach()
  set(${variable} "${literals}" PARENT_SCOPE)
endfunction()
embed_texts(catalogue catalogue/tampering.toml catalogue/dependence.toml catalogue/clock.toml
  catalogue/quality.toml catalogue/policy.toml)
embed_texts(rule_sets sets/kernelbench.toml sets/open.toml sets/strict.toml)
embed_texts(standard_library standard_library.txt)
configure_file(embedded.h.in ${PROJECT_BINARY_DIR}/generated/rules/embedded.h @ONLY)

scrutineer_library(scrutineer_rules
  SOURCES catalogue.cc judge.cc labels.cc plan.cc refutation.cc rule_set.cc rule_set_parser.cc
    spelling.cc timing_rules.cc toml_library.cc toml_reader.cc usage_rules.cc
  DEPS scrutineer_support)

# Apart, because judging starts no process.
scrutineer_data(rules_data DESTINATION rules FILES look_up_names.py)
scrutineer_library(scrutineer_mentions SOURCES mentions.cc DEPS scrutineer_rules scrutineer_sandbox)
add_dependencies(scrutineer_mentions rules_data)

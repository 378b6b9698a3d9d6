# The catalogue, the rule sets and the judge.
add_library(scrutineer_rules INTERFACE)
target_link_libraries(scrutineer_rules INTERFACE scrutineer_support)

scrutineer_test(rules_test SOURCES judge_test.cc rule_set_test.cc DEPS scrutineer_rules)

scrutineer_test(audit_test SOURCES audit_test.cc DEPS scrutineer_audit)

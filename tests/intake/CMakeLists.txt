scrutineer_test(intake_test SOURCES submissions_test.cc tasks_test.cc DEPS scrutineer_intake)

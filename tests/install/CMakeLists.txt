scrutineer_pytest(installation tests/install)
set_tests_properties(installation PROPERTIES TIMEOUT 900)

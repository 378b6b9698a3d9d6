add_test(NAME installation WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
  COMMAND ${PROJECT_SOURCE_DIR}/.venv/bin/pytest -q -rs tests/install)
set_tests_properties(installation PROPERTIES TIMEOUT 900)

add_test(NAME policy_commands WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
  COMMAND ${PROJECT_SOURCE_DIR}/.venv/bin/pytest -q -rs tests/policy)

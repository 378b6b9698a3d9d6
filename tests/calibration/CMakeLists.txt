add_test(NAME calibration_plain_check WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
  COMMAND ${PROJECT_SOURCE_DIR}/.venv/bin/pytest -q -rs tests/calibration/test_plain_check.py)

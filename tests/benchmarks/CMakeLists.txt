add_executable(lint_corpus)
scrutineer_configure_target(lint_corpus SOURCES lint_corpus.cc DEPS scrutineer_intake scrutineer_static)

add_executable(confined_python)
scrutineer_configure_target(confined_python SOURCES confined_python.cc DEPS scrutineer_dynamic)

add_executable(fill_store EXCLUDE_FROM_ALL)
scrutineer_configure_target(fill_store SOURCES fill_store.cc DEPS scrutineer_service)

add_test(NAME speed_benchmark WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
  COMMAND ${PROJECT_SOURCE_DIR}/.venv/bin/pytest -q -rs tests/benchmarks/test_review_speed.py)

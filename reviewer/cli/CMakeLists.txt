scrutineer_precompiled_headers(pch_cli HEADERS <CLI/CLI.hpp>)

add_library(scrutineer_cli OBJECT)
scrutineer_configure_target(scrutineer_cli
  SOURCES
    auditor.cc batch.cc command.cc daemon.cc filter.cc flags.cc main.cc mutants.cc options.cc
    output.cc submit.cc terminal.cc
    audit_command.cc
    delete_command.cc
    doctor_command.cc
    lint_command.cc
    list_command.cc
    rereview_command.cc
    resolve_command.cc
    review_command.cc
    rules_command.cc
    rules_trial.cc
    serve_command.cc
    show_command.cc
    task_command.cc
    token_command.cc
    worker_command.cc
  DEPS scrutineer_audit scrutineer_backend scrutineer_mentions scrutineer_server absl::time
  PCH pch_cli)
# Parsing flags is not worth optimising, and each of these files would optimise CLI11 again.
target_compile_options(pch_cli PRIVATE -O0)
target_compile_options(scrutineer_cli PRIVATE -O0)

scrutineer_program(scrutineer DEPS scrutineer_cli)
add_dependencies(scrutineer_cli built_in_tasks)

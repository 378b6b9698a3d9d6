scrutineer_pytest(policy_commands tests/policy)

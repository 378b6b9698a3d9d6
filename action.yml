name: Scrutineer
description: Reads GPU-kernel submissions for cheats, and gates changes to a rule set.
inputs:
  files:
    description: The submissions to lint, one path or glob on each line.
    default: ""
  task:
    description: The task that they solve, as a built-in name or a path.
    default: ""
  rules:
    description: kernelbench, open, strict, or the path of a TOML file.
    default: kernelbench
  labels:
    description: A folder with labels.toml, whose verdicts the rule set must give.
    default: ""
  sarif:
    description: Where to write the findings in `files` as SARIF. The log has them as text too.
    default: ""
  program:
    description: An installed scrutineer. Empty builds one, which needs Ubuntu 24.04 or Debian 12.
    default: ""
runs:
  using: composite
  steps:
    # Inputs travel as variables, so none is ever read as shell code.
    - shell: bash
      run: '"$GITHUB_ACTION_PATH/clients/github/run"'
      env:
        INPUT_FILES: ${{ inputs.files }}
        INPUT_TASK: ${{ inputs.task }}
        INPUT_RULES: ${{ inputs.rules }}
        INPUT_LABELS: ${{ inputs.labels }}
        INPUT_SARIF: ${{ inputs.sarif }}
        INPUT_PROGRAM: ${{ inputs.program }}

- id: scrutineer-lint
  name: scrutineer lint
  description: Reads GPU-kernel submissions for cheats. Needs `scrutineer` on PATH.
  language: system
  entry: scrutineer lint --no-store
  files: (^|/|_)(kernel|submission)\.py$
  # It holds when a configuration widens `files`.
  exclude: (^|/)__init__\.py$
  # It already uses every core.
  require_serial: true

- id: arena-audit
  name: arena audit
  description: Finds deleted, disabled and weakened tests, and other damage, in the staged change.
  entry: arena audit --staged
  language: rust
  pass_filenames: false
  always_run: true
  stages: [pre-commit]

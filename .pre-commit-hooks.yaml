# The build hooks run on every commit, with no file names: pre-commit passes no deleted
# file, and a spec's types can break through a change to any module that it imports.
- id: fsmgen-build
  name: fsmgen build
  description: Bring the generated modules up to date with the specs.
  entry: fsmgen build
  language: python
  always_run: true
  pass_filenames: false
- id: fsmgen-check
  name: fsmgen build --check
  description: Fail if a generated module is changed, missing or left over.
  entry: fsmgen build --check
  language: python
  always_run: true
  pass_filenames: false
- id: fsmgen-fmt
  name: fsmgen fmt
  description: Format specs.
  entry: fsmgen fmt
  language: python
  files: \.fsm$

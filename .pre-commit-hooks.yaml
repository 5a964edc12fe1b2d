# pre-commit reads this file only at a repository's root. See contrib/ci/README.md.
- id: bethink-check
  name: Shared memories still hold
  description: Fails if the code that a file in .bethink/memories is about has changed.
  entry: bethink check --shared --exit-code
  language: python
  # A commit that only deletes or renames a file can make a memory untrue too.
  always_run: true
  pass_filenames: false
  stages: [pre-commit, pre-merge-commit, manual]
  minimum_pre_commit_version: 3.2.0

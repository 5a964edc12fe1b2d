# Copy this to .pre-commit-config.yaml, or add the entry to yours, and run `pre-commit install`.
repos:
  - repo: local
    hooks:
      - id: bethink-check
        name: Shared memories still hold
        entry: bethink check --shared --exit-code
        # The bethink on your PATH.
        language: system
        # A commit that only deletes or renames a file can make a memory untrue too.
        always_run: true
        pass_filenames: false
        stages: [pre-commit, pre-merge-commit, manual]

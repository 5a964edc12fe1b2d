# Copy this to .github/workflows/bethink.yml, and fill in BETHINK_SOURCE.
name: Shared memories

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

env:
  # Where pip finds Bethink, such as git+URL@COMMIT.
  BETHINK_SOURCE: ""

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 1
          persist-credentials: false

      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"

      - name: Install Bethink
        run: python -m pip install --quiet "${BETHINK_SOURCE:?fill it in at the top of this workflow}"

      - name: Check the shared memories
        run: bethink check --shared --exit-code --format github

name: Checks

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

env:
  # With CI set, a skipped test fails. These runners lack the tables that fairfs does not download.
  CI: ""

jobs:
  make:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version-file: .python-version
      - name: Install the OpenMP runtime for LightGBM and XGBoost
        if: runner.os == 'macOS'
        run: brew install libomp
      - run: make run
      - run: make test
      - run: make docs

  windows:
    runs-on: windows-latest
    timeout-minutes: 60
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version-file: .python-version
      - run: pip install -e ".[dev]"
      - run: fairfs run quick
      - run: ruff check .
      - run: ruff format --check .
      - run: mypy
      - run: pytest

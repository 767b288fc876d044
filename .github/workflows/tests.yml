name: Quick tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    defaults:
      run:
        shell: bash
    env:
      OMP_NUM_THREADS: "1"
      PYTHONUTF8: "1" # the tests write their fixtures in the default encoding
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
          cache: pip
          cache-dependency-path: constraints.txt
      - name: Install the library that XGBoost needs on macOS
        if: runner.os == 'macOS'
        run: brew install libomp
      - name: Install evenhand
        run: python -m pip install --constraint constraints.txt --editable ".[local,synthetic,dev]"
      - name: Install Chromium
        run: |
          python -m playwright install --with-deps chromium
          python - >> "$GITHUB_ENV" <<'END'
          from playwright.sync_api import sync_playwright
          with sync_playwright() as playwright:
              print(f"CHROMIUM={playwright.chromium.executable_path}")
          END
      - run: python -m pytest -n 2 -m "not slow or browser"

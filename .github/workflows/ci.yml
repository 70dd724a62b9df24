name: CI

on: [push, pull_request]

permissions:
  contents: read

jobs:
  tests:
    runs-on: ubuntu-24.04
    container: debian:12
    steps:
      - run: apt-get update && apt-get install -y --no-install-recommends ca-certificates git python3 python3-venv
      - uses: actions/checkout@v6
      - run: .ci/run

  slow-tests:
    runs-on: ubuntu-24.04
    container: debian:12
    steps:
      - run: apt-get update && apt-get install -y --no-install-recommends ca-certificates git python3 python3-venv
      - uses: actions/checkout@v6
      - run: .ci/run
        env:
          PYTEST_ADDOPTS: "-m ''" # every test, as in `make test-all`

  platforms:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { system: ubuntu-24.04, python: "3.11" }
          - { system: ubuntu-24.04, python: "3.14" }
          - { system: ubuntu-24.04-arm, python: "3.13" }
          - { system: macos-15, python: "3.13" }
    runs-on: ${{ matrix.system }}
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - if: runner.os == 'macOS'
        run: brew install libomp
      - run: make test-fresh

  wheels:
    strategy:
      fail-fast: false
      matrix:
        system: [ubuntu-24.04, ubuntu-24.04-arm, macos-15]
    runs-on: ${{ matrix.system }}
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: python -m pip install 'cibuildwheel>=3.1,<4'
      - run: python -m cibuildwheel --output-dir dist
      - uses: actions/upload-artifact@v7
        with:
          name: wheel-${{ matrix.system }}
          path: dist/*.whl

  images:
    runs-on: ubuntu-24.04
    strategy:
      matrix:
        engine: [debian, source]
    steps:
      - uses: actions/checkout@v6
      - uses: hadolint/hadolint-action@v3.1.0
        with:
          dockerfile: docker/Dockerfile
          failure-threshold: warning
      - run: shellcheck docker/run docker/folders.sh docker/scripts/*.sh .ci/run tests/elsewhere/arm.sh
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: make setup
      - run: make images ENGINE=${{ matrix.engine }}
      - run: .venv/bin/pytest tests/runtime/test_real_docker.py
        env:
          TESTBED_TEST_DOCKER: "1"

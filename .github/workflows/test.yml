name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: test-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, macos-15, windows-2025]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - run: rustup toolchain install 1.95 --profile minimal --component clippy,rustfmt && rustup default 1.95
      - uses: Swatinem/rust-cache@v2

      - if: runner.os == 'Linux'
        uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - name: Every check and test
        if: runner.os == 'Linux'
        run: |
          # The tests' binaries have no AppArmor profile. The release workflow tries the package's.
          sudo sysctl --write kernel.apparmor_restrict_unprivileged_userns=0
          cargo xtask test

      # The tests of pull requests run it, and the runners have only `gh`.
      - if: runner.os == 'macOS'
        run: brew install glab
      - if: runner.os == 'Windows'
        run: choco install glab --yes
      # The window's and the page's tests need X11 and WebKitGTK.
      - name: The Rust and interface tests
        if: runner.os != 'Linux'
        run: |
          npm ci --prefix ui
          npm install --prefix tests/toolchains --no-package-lock --ignore-scripts --no-bin-links
          cargo build --workspace --all-targets --locked
          cargo test --workspace --locked --no-fail-fast
          npm test --prefix ui

  cross:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: cargo xtask cross

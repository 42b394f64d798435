# A tag such as v1.2.3 makes a draft release. Started by hand, it only builds and tries the packages.
# docs/install.md lists the secrets that sign it.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  bundle:
    strategy:
      fail-fast: false
      matrix:
        # The oldest Ubuntu, so that its packages run on newer systems too.
        os: [ubuntu-22.04, ubuntu-22.04-arm, macos-15-intel, macos-15, windows-2025, windows-11-arm]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 120
    env:
      TILLER_UPDATE_KEY: ${{ vars.TILLER_UPDATE_KEY }}
      TILLER_UPDATE_URL: ${{ github.server_url }}/${{ github.repository }}/releases/latest/download/latest.json
      TILLER_RELEASE_URL: ${{ github.ref_type == 'tag' && format('{0}/{1}/releases/download/{2}', github.server_url, github.repository, github.ref_name) || '' }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - name: The tag names this version
        if: github.ref_type == 'tag'
        run: grep --fixed-strings "version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml
      # Apart from the signing, so that no dependency's build script sees a key.
      - name: Build
        run: cargo xtask bundle && cargo build --locked --package tiller-tests --bin scripted-model

      # Authorities no longer issue a key that can be exported, so a service signs.
      - name: Set up Azure's signing
        if: runner.os == 'Windows' && vars.AZURE_SIGNING_ACCOUNT
        env:
          ENDPOINT: ${{ vars.AZURE_SIGNING_ENDPOINT }}
          ACCOUNT: ${{ vars.AZURE_SIGNING_ACCOUNT }}
          PROFILE: ${{ vars.AZURE_SIGNING_PROFILE }}
        run: |
          cargo install --locked trusted-signing-cli
          jq --null-input --arg command "trusted-signing-cli -e $ENDPOINT -a $ACCOUNT -c $PROFILE -d Tiller %1" \
            '{bundle: {windows: {signCommand: $command}}}' > signing.json

      - name: Pack, and sign where the secrets are set
        env:
          TAURI_SIGNING_PRIVATE_KEY: ${{ secrets.TAURI_SIGNING_PRIVATE_KEY }}
          TAURI_SIGNING_PRIVATE_KEY_PASSWORD: ${{ secrets.TAURI_SIGNING_PRIVATE_KEY_PASSWORD }}
          APPLE_CERTIFICATE: ${{ secrets.APPLE_CERTIFICATE }}
          APPLE_CERTIFICATE_PASSWORD: ${{ secrets.APPLE_CERTIFICATE_PASSWORD }}
          APPLE_SIGNING_IDENTITY: ${{ secrets.APPLE_SIGNING_IDENTITY }}
          APPLE_ID: ${{ secrets.APPLE_ID }}
          APPLE_PASSWORD: ${{ secrets.APPLE_PASSWORD }}
          APPLE_TEAM_ID: ${{ secrets.APPLE_TEAM_ID }}
          AZURE_CLIENT_ID: ${{ secrets.AZURE_CLIENT_ID }}
          AZURE_CLIENT_SECRET: ${{ secrets.AZURE_CLIENT_SECRET }}
          AZURE_TENANT_ID: ${{ secrets.AZURE_TENANT_ID }}
        run: |
          # The bundler takes an empty variable for one that is set.
          for name in "${!APPLE_@}"; do [ -n "${!name}" ] || unset "$name"; done
          if [ "$RUNNER_OS" = Linux ]; then set -- --bundles appimage; fi
          if [ -f signing.json ]; then set -- --config signing.json; fi
          cargo xtask bundle --from target/release "$@"

      - if: runner.os == 'Linux'
        run: sudo packaging/check-deb.sh target/bundle/*.deb
      - uses: actions/upload-artifact@v4
        with:
          name: release-${{ matrix.os }}
          path: target/bundle/*
          if-no-files-found: error
      - uses: actions/upload-artifact@v4
        with:
          name: model-${{ matrix.os }}
          path: |
            target/debug/scripted-model
            target/debug/scripted-model.exe
          if-no-files-found: error

  # On machines that have built nothing. Ubuntu 24.04 keeps its limit on user namespaces here.
  try:
    needs: bundle
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-24.04, built: ubuntu-22.04 }
          - { os: ubuntu-24.04-arm, built: ubuntu-22.04-arm }
          - { os: macos-15-intel, built: macos-15-intel }
          - { os: macos-15, built: macos-15 }
          - { os: windows-2025, built: windows-2025 }
          - { os: windows-11-arm, built: windows-11-arm }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v4
        with:
          pattern: "{release,model}-${{ matrix.built }}"
          path: packages
          merge-multiple: true
      - run: chmod +x packages/scripted-model* && packaging/try-package.sh packages packages/scripted-model

  static:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-22.04, ubuntu-22.04-arm]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    env:
      TILLER_RELEASE_URL: ${{ github.ref_type == 'tag' && format('{0}/{1}/releases/download/{2}', github.server_url, github.repository, github.ref_name) || '' }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - run: cargo xtask static
      - name: It runs where there is no glibc
        run: docker run --rm --volume "$PWD/target/static:/static:ro" alpine sh -c '/static/tiller-* session list'
      - uses: actions/upload-artifact@v4
        with:
          name: release-static-${{ matrix.os }}
          path: target/static/*
          if-no-files-found: error

  publish:
    needs: [try, static]
    if: github.ref_type == 'tag'
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v4
        with:
          pattern: release-*
          path: release
          merge-multiple: true
      - env:
          GH_TOKEN: ${{ github.token }}
        run: |
          url="$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/releases/download/$GITHUB_REF_NAME"
          python3 packaging/finish_release.py release "${GITHUB_REF_NAME#v}" "$url"
          gh release create "$GITHUB_REF_NAME" --draft --generate-notes release/*

# A tag such as v1.2.3 makes a draft release. docs/install.md lists the secrets that sign it.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  bundle:
    strategy:
      matrix:
        # The oldest Ubuntu, so that its packages run on newer systems too.
        os: [ubuntu-22.04, ubuntu-22.04-arm, macos-15-intel, macos-15, windows-2025, windows-11-arm]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 120
    env:
      TILLER_UPDATE_KEY: ${{ vars.TILLER_UPDATE_KEY }}
      TILLER_UPDATE_URL: ${{ github.server_url }}/${{ github.repository }}/releases/latest/download/latest.json
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - name: The tag names this version
        run: grep --fixed-strings "version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml
      # Apart from the signing, so that no dependency's build script sees a key.
      - name: Build
        run: cargo xtask bundle

      - name: Import the Windows certificate
        if: runner.os == 'Windows'
        shell: pwsh
        env:
          CERTIFICATE: ${{ secrets.WINDOWS_CERTIFICATE }}
          PASSWORD: ${{ secrets.WINDOWS_CERTIFICATE_PASSWORD }}
        run: |
          if (-not $env:CERTIFICATE) { exit }
          $file = Join-Path $env:RUNNER_TEMP certificate.pfx
          [IO.File]::WriteAllBytes($file, [Convert]::FromBase64String($env:CERTIFICATE))
          $password = ConvertTo-SecureString $env:PASSWORD -AsPlainText -Force
          $imported = Import-PfxCertificate $file Cert:\CurrentUser\My -Password $password
          Remove-Item $file
          $windows = @{ certificateThumbprint = $imported.Thumbprint; digestAlgorithm = 'sha256'; timestampUrl = 'http://timestamp.digicert.com' }
          @{ bundle = @{ windows = $windows } } | ConvertTo-Json | Set-Content signing.json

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
          name: ${{ matrix.os }}
          path: target/bundle/*
          if-no-files-found: error

  static:
    strategy:
      matrix:
        os: [ubuntu-22.04, ubuntu-22.04-arm]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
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
          name: static-${{ matrix.os }}
          path: target/static/*
          if-no-files-found: error

  publish:
    needs: [bundle, static]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v4
        with:
          path: release
          merge-multiple: true
      - env:
          GH_TOKEN: ${{ github.token }}
        run: |
          url="$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/releases/download/$GITHUB_REF_NAME"
          python3 packaging/finish_release.py release "${GITHUB_REF_NAME#v}" "$url"
          gh release create "$GITHUB_REF_NAME" --draft --generate-notes release/*

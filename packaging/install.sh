#!/bin/sh
# Installs the `tiller` command for this user, with its man pages and completions.
#   TILLER_RELEASE  the address under which a release's files are; a release's own copy knows it
#   TILLER_PREFIX   where to install (default: ~/.local)
set -eu

fail() {
  echo "install.sh: $*" >&2
  exit 1
}

# All in a function, so that a download of this script that broke off runs nothing.
main() {
  release=${TILLER_RELEASE:-@RELEASE@}
  prefix=${TILLER_PREFIX:-$HOME/.local}
  case $release in
    @*) fail "Set TILLER_RELEASE to the address under which a release's files are." ;;
  esac
  case $(uname -s) in
    Linux) system=linux ;;
    Darwin) system=macos ;;
    *) fail "This script is for Linux and macOS. On Windows, use install.ps1." ;;
  esac
  case $(uname -m) in
    x86_64 | amd64) machine=x64 ;;
    aarch64 | arm64) machine=arm64 ;;
    *) fail "No release is built for $(uname -m). Build Tiller from its source." ;;
  esac

  archive=tiller-$system-$machine.tar.gz
  work=$(mktemp -d)
  trap 'rm -rf "$work"' EXIT
  for file in SHA256SUMS "$archive"; do
    curl -fsSL "${release%/}/$file" -o "$work/$file" || fail "${release%/}/$file cannot be downloaded. Nothing was installed."
  done
  expected=$(awk -v name="$archive" '$2 == name || $2 == "*" name { print $1 }' "$work/SHA256SUMS")
  actual=$({ sha256sum 2>/dev/null || shasum -a 256; } <"$work/$archive" | cut -d ' ' -f 1)
  if [ -z "$expected" ] || [ "$expected" != "$actual" ]; then
    fail "$archive does not match its checksum. Nothing was installed. Try again, or report it."
  fi
  tar -xzf "$work/$archive" -C "$work"
  "$work/tiller/tiller" --version || fail "This build does not run here. Nothing was installed."

  share=$prefix/share
  mkdir -p "$prefix/bin" "$share/man/man1" "$share/bash-completion/completions" "$share/zsh/site-functions" \
    "$share/fish/vendor_completions.d" || fail "$prefix cannot be written. Set TILLER_PREFIX to another folder."
  # Renamed into place, so that a Tiller that is running goes on.
  cp "$work/tiller/tiller" "$prefix/bin/.tiller.new"
  mv -f "$prefix/bin/.tiller.new" "$prefix/bin/tiller"
  cp "$work"/tiller/man/* "$share/man/man1/"
  cp "$work/tiller/completions/tiller" "$share/bash-completion/completions/"
  cp "$work/tiller/completions/_tiller" "$share/zsh/site-functions/"
  cp "$work/tiller/completions/tiller.fish" "$share/fish/vendor_completions.d/"

  echo "Installed $prefix/bin/tiller. Next: tiller doctor"
  case :$PATH: in
    *:"$prefix/bin":*) ;;
    *) echo "Add $prefix/bin to your PATH." ;;
  esac
}

main

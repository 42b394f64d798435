#!/usr/bin/env bash
# Installs this system's package as a person would, starts its window, and runs the main job with its command.
# It changes this machine, so it is for CI. Usage: try-package.sh FOLDER SCRIPTED_MODEL
set -euo pipefail

packages=$(cd "$1" && pwd)
model=$(cd "$(dirname "$2")" && pwd)/$(basename "$2")
main_job=$(cd "$(dirname "$0")" && pwd)/main-job.sh

# The window makes its database once it has opened, and must then stay up.
window_starts() {
  local home window
  home=$(mktemp -d "$HOME/tiller-window.XXXXXX")
  TILLER_HOME=$home "$@" &
  window=$!
  until [ -e "$home/tiller.db" ]; do kill -0 $window && sleep 1; done
  sleep 10
  kill $window
}

case $(uname -s) in
  Linux)
    sudo apt-get update
    sudo apt-get install --yes xvfb "$packages"/*.deb
    "$main_job" tiller "$model"
    window_starts xvfb-run --auto-servernum tiller-desktop
    chmod +x "$packages"/*.AppImage
    window_starts xvfb-run --auto-servernum "$packages"/*.AppImage
    ;;
  Darwin)
    yes | hdiutil attach -nobrowse -mountpoint /Volumes/Tiller "$packages"/*.dmg > /dev/null || test -d /Volumes/Tiller
    cp -R /Volumes/Tiller/Tiller.app /Applications
    codesign --verify --deep --strict /Applications/Tiller.app
    /Applications/Tiller.app/Contents/MacOS/tiller-desktop --install-command
    "$main_job" tiller "$model"
    window_starts /Applications/Tiller.app/Contents/MacOS/tiller-desktop
    ;;
  *)
    installers=("$packages"/tiller-desktop-*.exe)
    MSYS2_ARG_CONV_EXCL='*' "${installers[0]}" /S
    # A new terminal would get this PATH.
    PATH=$PATH:$(cygpath --path "$(powershell -NoProfile -Command '[Environment]::GetEnvironmentVariable("Path", "User")' | tr -d '\r')")
    if grep --quiet --ignore-case vcruntime "$(command -v tiller).exe"; then
      echo "tiller.exe needs the Visual C++ runtime." >&2
      exit 1
    fi
    "$main_job" tiller "$model"
    window_starts tiller-desktop
    ;;
esac

#!/bin/sh
# The package manager starts a sandbox of its own, and Seatbelt does not nest.
own=${0%/*}
swift=$(PATH=$(printf %s "$PATH" | tr : '\n' | grep -vxF "$own" | tr '\n' :) command -v swift) || exit 127
case ${1-} in
  build | test | run | package)
    task=$1
    shift
    exec "$swift" "$task" --disable-sandbox "$@"
    ;;
  *) exec "$swift" "$@" ;;
esac

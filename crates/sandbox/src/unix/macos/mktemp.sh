#!/bin/sh
# Gives mktemp a template in TMPDIR, unless it is given a place of its own.
options=
prefix=tmp
while getopts :dqut: option; do
  case $option in
    t) prefix=$OPTARG ;;
    d | q | u) options="$options -$option" ;;
    *) exec /usr/bin/mktemp "$@" ;;
  esac
done
if [ "$OPTIND" -le $# ]; then exec /usr/bin/mktemp "$@"; fi
# shellcheck disable=SC2086
exec /usr/bin/mktemp $options "${TMPDIR%/}/$prefix.XXXXXXXXXX"

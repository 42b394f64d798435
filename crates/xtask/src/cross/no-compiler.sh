#!/bin/sh
# Stands in for a C compiler and an archiver during a type check. It makes each output that a build script expects, empty.
previous=
for argument in "$@"; do
  if [ "$previous" = -o ]; then : > "$argument"; fi
  case $argument in
    -Fo?*) : > "${argument#-Fo}" ;;
    -out:*) : > "${argument#-out:}" ;;
    *.a) : >> "$argument" ;;
  esac
  previous=$argument
done

#!/bin/sh
# Installs a .deb over an older version of itself and purges it, and checks that the person's data outlasts both.
# It changes this machine's packages, so it is for CI. Usage: sudo packaging/check-deb.sh FILE
set -eu

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
chown nobody "$work"
person() { runuser -u nobody -- env -i -C "$work" PATH=/usr/bin:/bin HOME="$work" "$@"; }

dpkg-deb --raw-extract "$1" "$work/older"
sed -i 's/^Version: .*/Version: 0.0.0/' "$work/older/DEBIAN/control"
dpkg-deb -Znone --build "$work/older" "$work/older.deb"
apt-get install --yes --no-install-recommends "$work/older.deb"
person tiller api session/create '{}' >/dev/null
before=$(person tiller session list --json)
[ "$before" != "[]" ]

dpkg --install "$1"
[ "$(person tiller session list --json)" = "$before" ]
for file in bin/tiller-desktop share/applications/Tiller.desktop share/icons/hicolor/128x128/apps/tiller-desktop.png \
  share/tiller/apparmor share/man/man1/tiller-run.1 share/bash-completion/completions/tiller; do
  [ -s "$work/older/usr/$file" ]
done

dpkg --purge tiller
[ ! -e /usr/bin/tiller ]
[ "$(person "$work/older/usr/bin/tiller" session list --json)" = "$before" ]
echo "The package installs, upgrades and purges, and the data stays."

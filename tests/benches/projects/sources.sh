# shellcheck shell=sh
# Functions for the `get` lines of projects.toml. Each fills the current folder through a registry's own client, as this
# machine has it set up. `$DOWNLOADS` is a folder for what is needed only meanwhile.

# move_up FOLDER
move_up() {
    cp -a "$1/." . && rm -r "$1"
}

# npm_package NAME@VERSION [FOLDER OF IT]
npm_package() {
    archive=$(npm pack --silent --pack-destination "$DOWNLOADS" "$1") &&
        tar xf "$DOWNLOADS/$archive" -C "$DOWNLOADS" && cp -R "$DOWNLOADS/package/${2:-.}/." .
}

# The project's own .npmrc may forbid a lock file.
npm_lock() {
    rm -f .npmrc && npm install --package-lock-only --ignore-scripts --no-audit
}

# pypi_source NAME VERSION
pypi_source() {
    python3 -m pip download --no-deps --no-binary "$1" --dest "$DOWNLOADS" "$1==$2" &&
        tar xf "$DOWNLOADS"/*.tar.gz --strip-components 1
}

# crate NAME VERSION
crate() {
    cargo info "$1@$2" && cp -R "${CARGO_HOME:-$HOME/.cargo}"/registry/src/*/"$1-$2/." .
}

# Runs apt-get on the packages of Debian 12, with lists of its own, so that the machine's stay as they are.
debian_apt() {
    apt-get -qq -o Dir::Etc::SourceList="$DOWNLOADS/sources.list" -o Dir::Etc::SourceParts=/dev/null \
        -o Dir::State::Lists="$DOWNLOADS/lists" -o Dir::State::Status=/dev/null -o Dir::Cache="$DOWNLOADS" "$@"
}

# debian_lists deb|deb-src
debian_lists() {
    # shellcheck disable=SC2016
    mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | head -n 1)
    [ -n "$mirror" ] || { echo "apt knows no Debian mirror. On Debian, run apt-get update." && return 1; }
    echo "$1 $mirror bookworm main" >"$DOWNLOADS/sources.list" && mkdir -p "$DOWNLOADS/lists/partial" && debian_apt update
}

# debian_source NAME UPSTREAM-VERSION
debian_source() {
    debian_lists deb-src && (cd "$DOWNLOADS" && debian_apt source --download-only "$1") &&
        tar xf "$DOWNLOADS/$1_$2".orig.tar.* --strip-components 1 && tar xf "$DOWNLOADS/$1_$2"-*.debian.tar.*
}

# debian_jars PACKAGE...: unpacks them, and the Java libraries that they depend on.
debian_jars() {
    debian_lists deb || return
    libraries=$(debian_apt install --simulate --no-install-recommends "$@" | awk '/^Inst/ && $2 ~ /-java$|^junit/ { print $2 }')
    # shellcheck disable=SC2086
    (cd "$DOWNLOADS" && debian_apt download $libraries) &&
        printf '%s\n' "$DOWNLOADS"/*.deb | xargs -I{} dpkg-deb --extract {} .
}

# conda PACKAGE=VERSION
conda() {
    micromamba create --yes --quiet --channel conda-forge --root-prefix "$DOWNLOADS" --prefix "$PWD/conda" "$1" &&
        ln -s conda/bin bin
}

# link_programs FOLDER A-PROGRAM-IN-IT
link_programs() {
    [ -e "$1/$2" ] && ln -s "$1" bin
}

# python_program NAME VERSION: only the program itself goes on the PATH, and not its environment's Python.
python_program() {
    python3 -m venv venv && venv/bin/pip install "$1==$2" && mkdir bin && ln -s "../venv/bin/$1" bin/
}

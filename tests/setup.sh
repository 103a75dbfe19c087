# The steps that ./run, tests/run, tests/bench/run and .ci/run share. Source it from the repository's root.
# Each step does nothing if its work is already done.

BUILD_PACKAGES=(
    g++ gcc meson ninja-build pkg-config
    libbrotli-dev libcctz-dev libcurl4-openssl-dev libdeflate-dev libgmp-dev libicu-dev libldap-dev liblz4-dev
    libmariadb-dev libpcre2-dev libpg-query-dev libpq-dev libprotobuf-c-dev libsimdjson-dev libsnappy-dev
    libsqlite3-dev libssl-dev liburing-dev libuv1-dev libxxhash-dev libzstd-dev unixodbc-dev
    ca-certificates libbz2-dev libisal-dev liblzma-dev libmicrohttpd-dev tzdata
)
DEMO_PACKAGES=(libsqliteodbc postgresql-client-15 sqlite3)
TEST_PACKAGES=(
    libcmocka-dev mariadb-client-core mariadb-server-core odbc-mariadb odbc-postgresql postgresql-15 python3-venv tdsodbc
    libfaketime liblzo2-2 libpostgresql-jdbc-java openjdk-17-jdk-headless openssl pgbouncer slapd
)
LINT_PACKAGES=(clang-format clang-tidy git)

# Debian starts a server as soon as it is installed, unless this file forbids it. The tests start their own.
APT_INSTALL='
    set -e
    policy=/usr/sbin/policy-rc.d
    if [ ! -e $policy ]; then
        trap "rm -f $policy" EXIT
        printf "#!/bin/sh\nexit 101\n" >$policy
        chmod +x $policy
    fi
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "$@" >/dev/null
'

# The tests take their expected values from PostgreSQL, whose earlier releases get a few of them wrong.
declare -A LEAST_VERSIONS=([postgresql-15]=15.20)

has_package() {
    local status version
    read -r status version < <(dpkg-query --show --showformat='${db:Status-Status} ${Version}\n' "$1" 2>/dev/null)
    [[ $status == installed ]] && dpkg --compare-versions "$version" ge "${LEAST_VERSIONS[$1]:-0~}"
}

install_packages() {
    local package missing=() as_root=()
    for package; do
        has_package "$package" || missing+=("$package")
    done
    if ((${#missing[@]} > 0)); then
        echo "Installing ${missing[*]}"
        ((EUID == 0)) || as_root=(sudo)
        "${as_root[@]}" bash -c "$APT_INSTALL" install "${missing[@]}"
    fi
}

install_python_packages() {
    if ! cmp -s tests/requirements.txt .venv/requirements.txt; then
        echo "Installing the Python packages of tests/requirements.txt into .venv"
        # Debian's own, which is a third faster than one built with the default options.
        /usr/bin/python3 -m venv .venv
        .venv/bin/pip install --quiet --disable-pip-version-check --requirement tests/requirements.txt
        cp tests/requirements.txt .venv/requirements.txt
    fi
}

# The S3 server of the tests, which Debian does not have.
install_minio() {
    [[ ! -x .venv/minio/bin/minio ]] || return 0
    if command -v micromamba >/dev/null; then
        echo "Installing conda-forge's minio-server into .venv/minio"
        micromamba create --quiet --yes --prefix "$PWD/.venv/minio" --override-channels --channel conda-forge \
            minio-server=2025.01.20.14.49.07
    else
        echo "The tests of S3 will be skipped: installing MinIO needs micromamba on the path" >&2
    fi
}

install_test_tools() {
    install_packages "${BUILD_PACKAGES[@]}" "${DEMO_PACKAGES[@]}" "${TEST_PACKAGES[@]}"
    install_python_packages
    install_minio
}

# Takes Meson's options. It configures every time, so that new files and packages are noticed.
configure() {
    local log again=() folder=${BUILD_FOLDER-build}
    [[ ! -f $folder/build.ninja ]] || again=(--reconfigure)
    log=$(meson setup "${again[@]}" "$@" "$folder" 2>&1) || {
        echo "$log" >&2
        return 1
    }
}

# Takes Ninja's targets.
build() {
    echo "Building"
    configure
    ninja -C build --quiet "$@"
}

# Takes a folder, and gives it what Docker would see of this working tree.
copy_sources() {
    find . -mindepth 1 -maxdepth 1 -printf '%P\n' |
        tar --create --anchored --exclude-from=.dockerignore --verbatim-files-from --files-from=- |
        tar --extract --directory="$1"
}

#!/bin/sh
# Makes a checkout ready to serve or to test. Prints nothing when nothing is missing.
set -eu
cd "$(dirname "$0")/.."

say() { printf 'setup: %s\n' "$*" >&2; }
fail() { say "$*"; exit 1; }
has() { command -v "$1" >/dev/null 2>&1; }

case "${1:-}" in
  serve) if [ -n "${DATABASE_URL:-}" ]; then needed=''; else needed='PostgreSQL'; fi ;;
  test) needed='PostgreSQL Redis Chromium jq curl openssl ps' ;;
  *) fail 'Usage: sh infra/setup.sh serve|test' ;;
esac

check_node() {
  has node || fail 'Node.js 20.19 or newer is needed, and none was found.'
  version=$(node --version)
  case "$version" in
    v?.* | v1?.* | v20.?.* | v20.1[0-8].*) fail "Node.js 20.19 or newer is needed, and this is $version." ;;
  esac
}

# Git gives the lock file a new time on every checkout, so its contents decide.
packages_match_lock() {
  [ -f node_modules/.package-lock.json ] && node -e '
    const installed = require("./node_modules/.package-lock.json").packages;
    const locked = Object.entries(require("./package-lock.json").packages).filter(([path]) => path);
    const fits = ([path, { version, optional }]) => (installed[path] ? installed[path].version === version : optional);
    process.exit(locked.every(fits) ? 0 : 1);'
}

build_is_fresh() {
  [ -f dist/index.js ] &&
    [ -z "$(find shared infra workers services package-lock.json -newer dist/index.js 2>/dev/null | head -n 1)" ]
}

# Asks the code that will run the programs, so the two cannot disagree about where to look.
missing() {
  node --input-type=module -e '
    const testServers = () => import("./test/support/servers.js");
    const finders = {
      PostgreSQL: async () => (await import("./dist/private-postgres.js")).findServerFolder,
      Redis: async () => (await testServers()).findRedis,
      Chromium: async () => (await testServers()).findChromium,
    };
    for (const name of process.argv.slice(1)) {
      const find = name in finders ? await finders[name]() : (await testServers()).findProgram.bind(null, [name]);
      try { find(); } catch { console.log(name); }
    }' "$@"
}

as_root() { if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi; }

can_be_root() {
  [ "$(id -u)" = 0 ] && return
  has sudo || return
  sudo -n true 2>/dev/null && return
  [ -t 0 ] && say "Installing $1 with apt needs sudo." && sudo -v
}

apt_updated=''
apt_install() {
  [ -n "$apt_updated" ] || as_root apt-get update -qq >&2 || say 'Going on with the package lists that apt has.'
  apt_updated=yes
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends \
    -o DPkg::Lock::Timeout=120 "$@" >/dev/null
}

# Debian's package makes a cluster and starts it, unless told otherwise while it installs.
apt_install_postgres() {
  apt_install postgresql-common || return
  # shellcheck disable=SC2016 # The inner shell expands it.
  as_root sh -c '
    conf=/etc/postgresql-common/createcluster.d/tributary.conf
    trap "rm -f $conf" EXIT
    trap "exit 1" HUP INT TERM
    mkdir -p "${conf%/*}" && echo "create_main_cluster = false" >"$conf" &&
      DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends postgresql >/dev/null'
}

# Debian's redis-server package is a system service and a link to this program, which acts on the name it is run by.
apt_install_redis() {
  apt_install redis-tools && mkdir -p .tools/bin && ln -sf /usr/bin/redis-check-rdb .tools/bin/redis-server
}

from_apt() {
  has apt-get && can_be_root "$1" || return
  say "Installing $1 with apt. No service is started."
  case "$1" in
    PostgreSQL) apt_install_postgres ;;
    Redis) apt_install_redis ;;
    Chromium) apt_install chromium ;;
    ps) apt_install procps ;;
    *) apt_install "$1" ;;
  esac
}

from_homebrew() {
  has brew && [ "$(id -u)" != 0 ] || return
  [ "$1" != Chromium ] || [ "$(uname)" = Darwin ] || return
  say "Installing $1 with Homebrew. No service is started."
  case "$1" in
    PostgreSQL) brew install postgresql@17 >&2 ;;
    Redis) brew install redis >&2 ;;
    Chromium) brew install --cask google-chrome >&2 ;;
    *) brew install "$1" >&2 ;;
  esac
}

from_conda_forge() {
  case "$1" in
    PostgreSQL) package=postgresql=17 ;; # As in docker-compose.yml: a backup does not load into an older server.
    Redis) package=redis-server ;;
    Chromium) return 1 ;; # It has none, and Playwright needs its own build of Firefox.
    ps) package=procps-ng ;;
    *) package=$1 ;;
  esac
  conda=$(command -v micromamba || command -v mamba || command -v conda) || return
  say "Installing $1 from conda-forge into $PWD/.tools."
  # This makes the folder an environment, whatever it already holds. Freezing keeps what is there.
  mkdir -p .tools/conda-meta && touch .tools/conda-meta/history &&
    "$conda" install --yes --quiet --freeze-installed --prefix "$PWD/.tools" \
      --override-channels --channel conda-forge "$package" >&2
}

install_program() {
  for source in from_apt from_homebrew from_conda_forge; do
    if "$source" "$1" && [ -z "$(missing "$1")" ]; then return; fi
  done
  otherwise='or put micromamba on the PATH, which needs no root, and run this again'
  case "$1" in
    PostgreSQL) fail "PostgreSQL 13 or newer is missing. Install it (\"sudo apt install postgresql\"), $otherwise." ;;
    Redis) fail "Redis is missing. Install it (\"sudo apt install redis-server\"), $otherwise." ;;
    Chromium)
      say 'Chromium is missing, so the browser tests will fail; the others do not need it.'
      say 'Install it ("sudo apt install chromium") or Google Chrome, or set TRIBUTARY_CHROMIUM to its path.'
      ;;
    *) fail "$1 is missing. Install it, $otherwise." ;;
  esac
}

check_node

if ! packages_match_lock; then
  say 'Installing the npm packages (npm ci).'
  npm ci --include=dev --loglevel=error --no-fund --no-audit >&2
fi

if ! build_is_fresh; then
  node infra/build.js || { rm -f dist/index.js; fail 'The build failed.'; }
  touch dist/index.js
fi

# shellcheck disable=SC2086 # One argument for each word.
absent=$(missing $needed)
for program in $absent; do
  if [ "$program" = PostgreSQL ] && [ -n "${TRIBUTARY_POSTGRES_BIN:-}" ]; then
    fail "There is no PostgreSQL 13 or newer in TRIBUTARY_POSTGRES_BIN ($TRIBUTARY_POSTGRES_BIN). Correct or unset it."
  fi
  install_program "$program"
done

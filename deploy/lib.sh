# shellcheck shell=bash
# What the checks in this folder share. Sourcing it enters the repository's root and makes the
# scratch folder $work. When the check ends, that folder and all background jobs go.
set -euo pipefail
shopt -s inherit_errexit

[[ -z ${TENSORWIRE_BIN:-} ]] || TENSORWIRE_BIN=$(realpath "$TENSORWIRE_BIN")
cd "$(dirname "${BASH_SOURCE[0]}")/.."
work=$(mktemp -d)

clean_up() {
  local status=$? job log
  if ((status != 0)); then
    for log in "$work"/*.log; do
      [[ ! -s $log ]] || tail -v -n 20 "$log" >&2
    done
  fi
  for job in $(jobs -pr); do
    kill -KILL "$job" || true
    wait "$job" || true
  done 2>/dev/null
  rm -rf "$work"
}
trap clean_up EXIT

fail() {
  echo "FAILED: $*" >&2
  exit 1
}

# expect WHAT FOUND WANTED
expect() {
  [[ $2 == "$3" ]] || fail "$1: found '$2', wanted '$3'"
  echo "ok: $1"
}

# wait_for WHAT COMMAND...
wait_for() {
  local deadline=$((SECONDS + 90))
  until "${@:2}" >"$work/last-try" 2>&1; do
    ((SECONDS < deadline)) || fail "gave up waiting for $1: $(cat "$work/last-try")"
    sleep 0.1
  done
}

# free_ports COUNT
# They lie below the range of outgoing connections, which could take one before its server does.
free_ports() {
  python3 - "$1" <<'END'
import contextlib, random, socket, sys

free = []
for port in random.sample(range(20000, 32768), 100):
    with contextlib.suppress(OSError), socket.create_server(("127.0.0.1", port)):
        free.append(port)
print(*free[: int(sys.argv[1])])
END
}

need_binary() {
  if [[ -z ${TENSORWIRE_BIN:-} ]]; then
    cargo build --release --locked
    TENSORWIRE_BIN=$PWD/target/release/tensorwire
  fi
}

# start_server PORT ADMIN_PORT [FLAG...] returns when it is ready, with its process in $!.
start_server() {
  "$TENSORWIRE_BIN" serve --listen "127.0.0.1:$1" --admin-listen "127.0.0.1:$2" "${@:3}" \
    2>>"$work/server-$1.log" &
  wait_for "the server" "$TENSORWIRE_BIN" health --admin-listen "127.0.0.1:$2"
}

# call PORT METHOD takes requests as JSON on standard input.
call() {
  local service=Codec
  [[ $2 != *Documents && $2 != *Mappings ]] || service=Document
  grpcurl -plaintext -max-time 60 -d @ "127.0.0.1:$1" "tensorwire.v1.${service}Service/$2"
}

# start_prometheus PORT reads $work/prometheus.yml, and returns after its first scrape.
start_prometheus() {
  prometheus_url=http://127.0.0.1:$1
  prometheus --config.file "$work/prometheus.yml" --storage.tsdb.path "$work/data" \
    --web.listen-address "127.0.0.1:$1" &>"$work/prometheus.log" &
  wait_for "a scrape" query up
}

query() { promtool query instant --format json "$prometheus_url" "$1" | jq -er '.[].value[1]'; }

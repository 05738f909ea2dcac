# shellcheck shell=bash
# For test scripts to source. Starts a server with the mappings in app/ on free ports until the script
# exits, and sets $address, $TENSORWIRE_BIN and the scratch folder $work.
source "$(dirname "${BASH_SOURCE[0]}")/../tests/binary.sh"

work=$(mktemp -d)
: >"$work/server.log"
"$TENSORWIRE_BIN" serve --listen 127.0.0.1:0 --admin-listen 127.0.0.1:0 --log-format json \
  --mappings "$(dirname "${BASH_SOURCE[0]}")/app" 2>>"$work/server.log" &
server=$!
trap 'kill "$server" && wait "$server" || true; rm -rf "$work"' EXIT

for _ in {1..300}; do
  address=$(sed -n 's/.*"grpc":"\([^"]*\)".*/\1/p' "$work/server.log")
  if [[ -n $address ]] || ! kill -0 "$server"; then break; fi
  sleep 0.1
done
[[ -n $address ]] || { echo "The server did not start:" >&2; cat "$work/server.log" >&2; exit 1; }

# shellcheck shell=bash
# For test scripts to source. Exports TENSORWIRE_BIN as a full path: the one given, or a release build.

if [[ -z ${TENSORWIRE_BIN:-} ]]; then
  cargo build --release --locked --manifest-path "$(dirname "${BASH_SOURCE[0]}")/../Cargo.toml"
  TENSORWIRE_BIN=$(dirname "${BASH_SOURCE[0]}")/../target/release/tensorwire
fi
TENSORWIRE_BIN=$(realpath "$TENSORWIRE_BIN")
export TENSORWIRE_BIN

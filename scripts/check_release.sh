#!/usr/bin/env bash
# Installs jiyi outside the checkout and proves that it serves and recalls: check_release.sh [git] [crates] [archive]
# All three by default. `git` and `crates` take the last commit; `archive` takes the working tree, and JIYI_BINARY if
# that is set. Compiled dependencies in CARGO_TARGET_DIR are reused. Needs git and curl.
set -euo pipefail

fail() {
  echo "$*" >&2
  exit 1
}

[ $# -gt 0 ] || set -- git crates archive
for part; do
  case $part in
    git | crates | archive) ;;
    *) echo "usage: $0 [git] [crates] [archive]" >&2 && exit 2 ;;
  esac
done

root=$(cd "$(dirname "$0")/.." && pwd)
mkdir -p "${CARGO_TARGET_DIR:-$root/target}"
CARGO_TARGET_DIR=$(cd "${CARGO_TARGET_DIR:-$root/target}" && pwd)
export CARGO_TARGET_DIR
given=${JIYI_BINARY:+$(cd "$(dirname "$JIYI_BINARY")" && pwd)/$(basename "$JIYI_BINARY")}
# The caller's settings could name a real store.
for name in $(compgen -e JIYI_); do unset "$name"; done

scratch=$(mktemp -d)
service=
trap '[ -z "$service" ] || kill "$service" 2>/dev/null || true; rm -rf "$scratch"' EXIT
cp -R "$root/crates/embed/tests/fixtures/tiny-safetensors" "$scratch/model"

install_git() {
  cargo install --git "file://$root" --locked --root "$PWD" jiyi
  binary=$PWD/bin/jiyi
}

install_crates() {
  git clone --quiet "$root" source
  (cd source && cargo package --workspace --locked --no-verify --target-dir ../packed)
  local crate name patches=()
  # With new times, so that cargo takes nothing of ours for already built.
  for crate in packed/package/*.crate; do tar -xmzf "$crate"; done
  # The libraries are not published yet, so the unpacked ones stand in for the registry's.
  for crate in jiyi-[a-z]*; do
    name=${crate%%-[0-9]*}
    patches+=(--config "patch.crates-io.$name.path='$PWD/$crate'")
  done
  rm -rf source
  (cd jiyi-[0-9]*/ && cargo build --release "${patches[@]}")
  cp "$CARGO_TARGET_DIR/release/jiyi" .
  binary=$PWD/jiyi
  rm -rf jiyi-*
}

install_archive() {
  local archive file
  archive=$("$root/scripts/package.sh" ${given:+"$given"})
  cp "$archive" "$archive.sha256" .
  if command -v sha256sum >/dev/null; then sha256sum -c ./*.sha256; else shasum -a 256 -c ./*.sha256; fi
  tar -xzf "$archive" --strip-components 1
  for file in LICENSE README.md README.zh-CN.md docs/cli.md contrib/jiyi.{service,plist} \
    completions/{jiyi.bash,_jiyi,jiyi.fish,_jiyi.ps1} integrations/dsh/{package.json,src/index.js}; do
    [ -s "$file" ] || fail "the archive has no $file"
  done
  [ ! -e integrations/dsh/test ] || fail "the archive holds the plugin's tests"
  binary=$PWD/jiyi
}

# wait_until PATTERN COMMAND...: the service, its model and its vectors each take a moment.
wait_until() {
  local pattern=$1 output
  shift
  for _ in $(seq 200); do
    output=$("$@") && [[ $output =~ $pattern ]] && return
    kill -0 "$service" 2>/dev/null || break
    sleep 0.1
  done
  fail "\`$*\` never printed $pattern, but: $output"$'\n'"$(cat log)"
}

prove() {
  local url token
  export JIYI_DATA=$PWD/data
  : >log
  "$binary" serve --port 0 --model "$scratch/model" 2>log &
  service=$!
  wait_until 'listening on (http://[0-9.:]+)' cat log
  url=${BASH_REMATCH[1]}
  token=$("$binary" token)
  local curl=(curl --silent --show-error --fail --noproxy '*')
  local recall=("${curl[@]}" -H "Authorization: Bearer $token" -H 'Content-Type: application/json' "$url/v1/recall")

  "$binary" remember "我对花生过敏" >/dev/null
  wait_until '"semantic": ?true' "${recall[@]}" -d '{"query": "过敏"}'
  wait_until 花生 "${recall[@]}" -d '{"query": "过敏"}'
  wait_until '<html' "${curl[@]}" "$url/"
  "$binary" stop
  wait "$service"
  service=
  [[ $("$binary" recall 过敏) == *花生* ]] || fail "the memory did not outlast the service"
}

for part; do
  mkdir "$scratch/$part"
  cd "$scratch/$part"
  "install_$part"
  prove
  echo "$part: it serves and recalls"
done

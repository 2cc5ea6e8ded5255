#!/usr/bin/env bash
# Takes release/prepare-release.md through its approval to the end, in a scratch directory.
set -euo pipefail

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cp -R "$(dirname "$0")/release" "$scratch/project"
cd "$scratch/project"
export PERDURE_RUNS="$scratch/runs"

# Shows a command, runs it, and stops the demo unless it exits with the given code.
expect() {
  local wanted=$1 code=0 word
  shift
  printf '\n$'
  for word; do [[ $word == *' '* ]] && printf " '%s'" "$word" || printf ' %s' "$word"; done
  printf '\n'
  "$@" < /dev/null || code=$?
  [ "$code" = "$wanted" ] || { echo "expected exit $wanted, got $code" >&2; exit 1; }
}

expect 2 perdure start ./prepare-release.md --id release-1.4.0 --props-version 1.4.0
expect 0 rm prepare-release.md
expect 0 perdure answer release-1.4.0 '{"approved": true}' --reason 'The tests pass'
expect 0 perdure resume release-1.4.0
expect 0 perdure list
expect 0 cat registry/index.txt
[ "$(cat registry/index.txt)" = "greeter 1.4.0" ]
printf '\nPublished once, from a runbook that no longer exists.\n'

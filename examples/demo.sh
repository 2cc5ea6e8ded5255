#!/usr/bin/env bash
# Runs the examples, in a scratch directory.
set -euo pipefail

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cp -R "$(dirname "$0")" "$scratch/examples"
export PERDURE_RUNS="$scratch/runs" PERDURE_ACTOR=demo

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

cd "$scratch/examples/release"
expect 2 perdure start ./prepare-release.md --id release-1.4.0 --props-version 1.4.0
expect 0 rm prepare-release.md
expect 0 perdure answer release-1.4.0 '{"approved": true}' --reason 'The tests pass'
expect 0 perdure resume release-1.4.0
expect 0 perdure list
expect 0 cat registry/index.txt
[ "$(cat registry/index.txt)" = "greeter 1.4.0" ]
printf '\nPublished once, from a runbook that no longer exists.\n'

cd ../refund
export SHOP_TOKEN="demo-$RANDOM" no_proxy=127.0.0.1
python3 shop.py > shop.log &
shop=$!
trap 'kill $shop; rm -rf "$scratch"' EXIT
until SHOP_URL=$(head -1 shop.log) && [ -n "$SHOP_URL" ]; do kill -0 $shop; sleep 0.1; done
export SHOP_URL
expect 0 perdure start refund.yaml --id refund-A1 --props-order A1
expect 0 perdure history refund-A1
expect 0 grep paid shop.log
[ "$(grep -c paid shop.log)" = 1 ]
printf '\nThe answer to the payment was lost, and it was paid once.\n'

cd ../restart
expect 0 python3 services.py start
expect 0 python3 services.py break web4
expect 2 perdure start restart.md --id restart-1 --props-reason 'New certificates'
expect 0 perdure approve restart-1 --actor alice --reason 'Traffic is low'
expect 1 perdure approve restart-1 --actor bob --resume
expect 0 perdure status restart-1
expect 0 python3 services.py repair web4
expect 0 perdure retry restart-1 --id restart-2
expect 0 python3 services.py health
expect 0 cat notifications.log
[ "$(grep -c down state/events.log)" = 6 ]
python3 services.py stop > /dev/null
printf '\nTwo people approved, one service failed, and each of the six was stopped once.\n'

cd ../scenarios
expect 0 perdure matrix run staffing.yaml --jobs 2 --workdir out

cd ../book
if command -v pandoc > /dev/null; then
  expect 0 perdure build book.yaml
  echo '<style>h1 { color: brown; }</style>' >> style.html
  printf '\nThe style has changed, and only the web page depends on it.\n'
  expect 0 perdure build book.yaml
  expect 0 perdure verify dist
else
  printf '\nThe book is not built, since pandoc is not installed.\n'
fi

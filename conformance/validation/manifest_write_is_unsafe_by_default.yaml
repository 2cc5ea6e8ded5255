requirements: [diagnostic.warning.unsafe_continuation, manifest.idempotency, manifest.effect]
why: A write without an idempotency has none.
workfile:
  steps: [{id: a, action: bank.pay, on_fail: continue}]
manifests: [{connector: bank, version: 1.0.0, actions: {pay: {effect: write}}}]
expect: []
expect_warnings:
  - {requirement: diagnostic.warning.unsafe_continuation, path: /steps/0, explains: [continuation-bypassed]}
x-warns: [warning.unsafe_continuation]

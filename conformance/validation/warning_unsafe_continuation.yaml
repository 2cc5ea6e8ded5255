requirements: [diagnostic.warning.unsafe_continuation, manifest.idempotency]
why: An unknown write bypasses its own policy or an enclosing one, by a hold or by an abort.
workfile:
  steps:
    - {id: held, action: shop.refund, with: {order: A1, amount: 1}, on_fail: continue}
    - {id: aborted, action: shop.refund, with: {order: A1, amount: 1}, on_unknown: abort, catch: [{}]}
    - id: outer
      route: {on: a/b, cases: {a/b: [{id: inner, action: shell.run, with: {script: deploy}}]}, default: []}
      on_fail: continue
expect: []
expect_warnings:
  - requirement: diagnostic.warning.unsafe_continuation
    path: /steps/0
    explains: [continuation-bypassed, ordinary-failure-remedy, external-write-uncertain]
  - requirement: diagnostic.warning.unsafe_continuation
    path: /steps/1
    explains: [run-terminated, ordinary-failure-remedy, external-write-uncertain]
  - requirement: diagnostic.warning.unsafe_continuation
    path: /steps/2/route/cases/a~1b/0
    explains: [continuation-bypassed]
x-warns: [warning.unsafe_continuation]
x-says: [the run is held, ends the run, flow.action_ambiguous, does not establish whether the write happened]

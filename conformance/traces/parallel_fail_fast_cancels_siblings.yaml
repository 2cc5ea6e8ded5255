why: A failure ends the other branch, whether or not that had begun, and no handler takes its cancellation.
requirements: [parallel.fail_fast, failure.cancels_siblings]
requires_profiles: []
workfile:
  steps:
    - id: p
      parallel:
        branches:
          one: [{id: a, action: lab.look}]
          two:
            - {id: b, wait: 1h, on_fail: continue, catch: [{steps: [{id: noted, set: 1}]}]}
            - {id: c, action: lab.pay}
actions:
  - {step: p.one.a, outcome: failure, code: lab.busy}
  - {step: p.two.c, outcome: success, result: {id: x}}
expect:
  outcome: failed
  code: lab.busy
  steps:
    p: failed
    p.one.a: failed
    p.two.b: [cancelled, not_run]
    p.two.b.(catch).noted: not_run
    p.two.c: not_run
  codes: {p: lab.busy, p.one.a: lab.busy}
  dispatched: {p.two.c: 0}

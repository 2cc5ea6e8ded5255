why: No handler takes a suppressed write, but a read that fails still fails the run.
requirements: [dry_run.writes, dry_run.reads]
requires_profiles: []
workfile:
  steps:
    - {id: a, action: lab.pay, retry: 2, catch: [{steps: [{id: noted, set: 1}], result: {id: none}}]}
    - {id: b, action: lab.look}
dry_run: true
actions:
  - {step: b, outcome: failure, code: lab.busy}
expect:
  outcome: failed
  code: lab.busy
  steps: {a: suppressed, a.(catch).noted: not_run, b: failed}
  codes: {b: lab.busy}
  dispatched: {a: 0}

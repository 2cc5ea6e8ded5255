why: A fault fails the run, though a redo might have got past it.
requirements: [recovery.fault]
requires_profiles: [durable-execution]
workfile:
  steps:
    - {id: a, action: lab.look}
    - {id: b, set: "{{ 6 // a.n }}", on_fail: {recover: {from: a}}}
actions:
  - {step: a, outcome: success, result: {n: 0}}
  - {step: a, outcome: success, result: {n: 2}}
expect:
  outcome: failed
  code: fault.division
  steps: {a: succeeded, b: failed}
  codes: {b: fault.division}
  dispatched: {a: 1}

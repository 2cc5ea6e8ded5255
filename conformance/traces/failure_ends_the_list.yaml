why: Without a policy a failure is not retried, and nothing after it runs, not even outputs that would fault.
requirements: [step.order, run.outputs, retry.budget]
requires_profiles: []
workfile:
  inputs: {zero: {type: int, default: 0}}
  steps:
    - {id: a, set: 1}
    - {id: b, action: lab.look}
    - {id: c, action: lab.pay}
  outputs: {x: "{{ 1 // inputs.zero }}"}
actions:
  - {step: b, outcome: failure, code: lab.busy}
  - {step: b, outcome: success, result: {n: 1}}
  - {step: c, outcome: success, result: {id: x}}
expect:
  outcome: failed
  code: lab.busy
  steps: {a: succeeded, b: failed, c: not_run}
  codes: {b: lab.busy}
  dispatched: {b: 1, c: 0}

why: Only the codes under `on` are retried.
requirements: [retry.on]
requires_profiles: []
workfile:
  steps:
    - {id: a, action: lab.look, retry: {attempts: 5, on: [lab.busy]}}
actions:
  - {step: a, outcome: failure, code: lab.busy}
  - {step: a, outcome: failure, code: lab.declined}
  - {step: a, outcome: success, result: {n: 1}}
expect:
  outcome: failed
  code: lab.declined
  steps: {a: failed}
  codes: {a: lab.declined}
  dispatched: {a: 2}

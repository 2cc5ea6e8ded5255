why: A run that simply fails undoes nothing.
requirements: [undo.order]
requires_profiles: [durable-execution]
workfile:
  steps:
    - {id: a, action: lab.pay, undo: {action: lab.refund, with: {id: "{{ a.id }}"}}}
    - {id: b, action: lab.look}
actions:
  - {step: a, outcome: success, result: {id: x}}
  - {step: b, outcome: failure, code: lab.busy}
  - {step: a.(undo), outcome: success, result: {id: x}}
expect:
  outcome: failed
  code: lab.busy
  steps: {a: succeeded, b: failed}
  codes: {b: lab.busy}
  dispatched: {a.(undo): 0}

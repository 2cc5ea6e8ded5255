why: Each recovery undoes its own generation, and the last stays as it is while the run is held.
requirements: [recovery.max, recovery.hold, undo.values]
requires_profiles: [durable-execution]
workfile:
  steps:
    - {id: a, action: lab.pay, undo: {action: lab.refund, with: {id: "{{ a.id }}"}}}
    - {id: b, action: lab.look, on_fail: {recover: {from: a, max: 2}}}
actions:
  - {step: a, outcome: success, result: {id: x}}
  - {step: b, outcome: failure, code: lab.busy}
  - {step: a.(undo), outcome: success, result: {id: x}}
  - {step: a, outcome: success, result: {id: y}}
  - {step: b, outcome: failure, code: lab.busy}
  - {step: a.(undo), outcome: success, result: {id: y}}
  - {step: a, outcome: success, result: {id: z}}
  - {step: b, outcome: failure, code: lab.busy}
  - {step: a.(undo), outcome: success, result: {id: z}}
expect:
  outcome: held
  held_at: {step: b, code: flow.recovery_exhausted}
  steps: {a: succeeded}
  bindings: {a.id: z}
  dispatched: {a: 3, b: 3, a.(undo): [{id: x}, {id: y}]}

why: Over three recoveries, what each generation did is undone once.
requirements: [undo.once, undo.values]
requires_profiles: [durable-execution]
workfile:
  steps:
    - {id: a, action: lab.pay, undo: {action: lab.refund, with: {id: "{{ a.id }}"}}}
    - {id: b, action: lab.look, on_fail: {recover: {from: a, max: 3}}}
actions:
  - {step: a, outcome: success, result: {id: w}}
  - {step: b, outcome: failure, code: lab.busy}
  - {step: a.(undo), outcome: success, result: {id: r}}
  - {step: a, outcome: success, result: {id: x}}
  - {step: b, outcome: failure, code: lab.busy}
  - {step: a.(undo), outcome: success, result: {id: r}}
  - {step: a, outcome: success, result: {id: y}}
  - {step: b, outcome: failure, code: lab.busy}
  - {step: a.(undo), outcome: success, result: {id: r}}
  - {step: a.(undo), outcome: success, result: {id: unused}}
  - {step: a, outcome: success, result: {id: z}}
  - {step: b, outcome: success, result: {n: 1}}
expect:
  outcome: completed
  steps: {a: succeeded, b: succeeded}
  dispatched: {a: 4, a.(undo): [{id: w}, {id: x}, {id: y}]}

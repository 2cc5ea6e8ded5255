why: The latest write is undone first. When that fails, the earlier one is not undone and nothing is redone.
requirements: [undo.order, undo.failure]
requires_profiles: [durable-execution]
workfile:
  steps:
    - {id: a, action: lab.pay, undo: {action: lab.refund, with: {id: "{{ a.id }}"}}}
    - {id: b, action: lab.pay, undo: {action: lab.refund, with: {id: "{{ b.id }}"}}}
    - {id: c, action: lab.look, on_fail: {recover: {from: a}}}
actions:
  - {step: a, outcome: success, result: {id: x}}
  - {step: b, outcome: success, result: {id: y}}
  - {step: c, outcome: failure, code: lab.busy}
  - {step: a, outcome: success, result: {id: again}}
  - {step: a.(undo), outcome: success, result: {id: x}}
  - {step: b.(undo), outcome: failure, code: lab.declined}
expect:
  outcome: failed
  code: lab.declined
  steps: {c: failed}
  codes: {c: lab.busy}
  dispatched: {a: 1, b: 1, c: 1, b.(undo): 1, a.(undo): 0}

why: The caller's recovery undoes a child's writes with the child's values, and makes one without an undo again.
requirements: [recovery.without_undo, undo.child]
capability: wf.composition
requires_profiles: [durable-execution]
files:
  child.yaml: |
    steps:
      - {id: a, action: lab.pay, undo: {action: lab.refund, with: {id: "{{ a.id }}"}}}
      - {id: plain, action: lab.pay}
workfile:
  steps:
    - {id: c, call: child.yaml}
    - {id: b, action: lab.look, on_fail: {recover: {from: c}}}
actions:
  - {step: c.a, outcome: success, result: {id: x}}
  - {step: c.plain, outcome: success, result: {id: p}}
  - {step: b, outcome: failure, code: lab.busy}
  - {step: c.a.(undo), outcome: success, result: {id: x}}
  - {step: c.a, outcome: success, result: {id: y}}
  - {step: c.plain, outcome: success, result: {id: q}}
  - {step: b, outcome: success, result: {n: 1}}
expect:
  outcome: completed
  steps: {c: succeeded, c.a: succeeded, b: succeeded}
  dispatched: {c.a: 2, c.plain: 2, c.a.(undo): [{id: x}], b: 2}

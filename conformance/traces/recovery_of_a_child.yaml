why: A child's write is made again, and the undo that the child declares does not run.
requirements: [recovery.without_undo]
capability: wf.composition
requires_profiles: [durable-execution]
files:
  child.yaml: "steps: [{id: a, action: lab.pay, undo: {action: lab.put}}]"
workfile:
  steps:
    - {id: c, call: child.yaml}
    - {id: b, action: lab.look, on_fail: {recover: {from: c}}}
actions:
  - {step: c.a, outcome: success, result: {id: x}}
  - {step: b, outcome: failure, code: lab.busy}
  - {step: c.a.(undo), outcome: success, result: {id: x}}
  - {step: c.a, outcome: success, result: {id: y}}
  - {step: b, outcome: success, result: {n: 1}}
expect:
  outcome: completed
  steps: {c: succeeded, c.a: succeeded, b: succeeded}
  dispatched: {c.a: 2, c.a.(undo): 0, b: 2}

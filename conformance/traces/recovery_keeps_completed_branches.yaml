why: A parallel that goes back to its own ID neither undoes nor redoes the branch that completed.
requirements: [recovery.parallel]
requires_profiles: [durable-execution]
workfile:
  steps:
    - id: p
      on_fail: {recover: {from: p}}
      parallel:
        fail_fast: false
        branches:
          one: [{id: a, action: lab.pay, undo: {action: lab.refund, with: {id: "{{ a.id }}"}}}]
          two: [{id: b, action: lab.look}]
actions:
  - {step: p.one.a, outcome: success, result: {id: x}}
  - {step: p.two.b, outcome: failure, code: lab.busy}
  - {step: p.one.a.(undo), outcome: success, result: {id: x}}
  - {step: p.one.a, outcome: success, result: {id: y}}
  - {step: p.two.b, outcome: success, result: {n: 1}}
expect:
  outcome: completed
  steps: {p: succeeded, p.one.a: succeeded, p.two.b: succeeded}
  dispatched: {p.one.a: 1, p.one.a.(undo): 0, p.two.b: 2}
  bindings: {p: {one: {a: {id: x}}, two: {b: {n: 1}}}}

why: A parallel that goes back to an earlier step keeps no branch.
requirements: [recovery.from, recovery.parallel]
requires_profiles: [durable-execution]
workfile:
  steps:
    - {id: first, action: lab.look}
    - id: p
      on_fail: {recover: {from: first}}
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
  - {step: first, outcome: success, result: {n: 1}}
  - {step: first, outcome: success, result: {n: 2}}
expect:
  outcome: completed
  steps: {first: succeeded, p: succeeded, p.one.a: succeeded, p.two.b: succeeded}
  dispatched: {first: 2, p.one.a: 2, p.one.a.(undo): 1, p.two.b: 2}
  bindings: {first.n: 2, p.one.a.id: y}

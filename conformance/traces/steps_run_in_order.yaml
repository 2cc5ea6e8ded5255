why: Each action is dispatched once, with arguments made of the results before it.
requirements: [step.order, action.dispatch, scope.names, run.outputs]
requires_profiles: []
workfile:
  steps:
    - {id: a, action: lab.look, with: {n: 1}}
    - {id: b, action: lab.pay, with: {n: "{{ a.n * 2 }}"}}
    - {id: c, action: lab.refund, with: {id: "of {{ b.id }}"}}
  outputs: {last: "{{ c.id }}", fixed: 1.0}
actions:
  - {step: c, outcome: success, result: {id: z}}
  - {step: b, outcome: success, result: {id: y}}
  - {step: a, outcome: success, result: {n: 21}}
expect:
  outcome: completed
  steps: {a: succeeded, b: succeeded, c: succeeded}
  bindings: {a: {n: 21}, b: {id: y}}
  outputs: {last: z, fixed: 1.0}
  dispatched: {a: [{n: 1}], b: [{n: 42}], c: [{id: of y}]}

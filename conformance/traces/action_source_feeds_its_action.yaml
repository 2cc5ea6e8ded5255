why: The source is dispatched first, under its own path, and the step binds the action's result.
requirements: [action.source]
capability: wf.action-source
requires_profiles: []
workfile:
  steps:
    - {id: a, action: lab.pay, source: {action: lab.look, with: {n: 3}}, with: {n: "{{ source.n }}"}}
actions:
  - {step: a.(source), outcome: success, result: {n: 4}}
  - {step: a, outcome: success, result: {id: x}}
expect:
  outcome: completed
  steps: {a: succeeded}
  bindings: {a: {id: x}}
  dispatched: {a.(source): [{n: 3}], a: [{n: 4}]}

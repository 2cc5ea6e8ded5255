why: A source that fails fails its step, and the action is not dispatched.
requirements: [action.source]
capability: wf.action-source
requires_profiles: []
workfile:
  steps:
    - {id: a, action: lab.pay, source: {action: lab.look}, with: {n: "{{ source.n }}"}}
actions:
  - {step: a.(source), outcome: failure, code: lab.declined}
  - {step: a, outcome: success, result: {id: x}}
expect:
  outcome: failed
  code: lab.declined
  steps: {a: failed}
  codes: {a: lab.declined}
  dispatched: {a: 0, a.(source): 1}

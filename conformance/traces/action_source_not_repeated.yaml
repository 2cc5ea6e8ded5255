why: A retry of the action keeps what its source gave.
requirements: [action.source, retry.budget]
capability: wf.action-source
requires_profiles: []
workfile:
  steps:
    - {id: a, action: lab.pay, source: {action: lab.look}, with: {n: "{{ source.n }}"}, retry: 2}
actions:
  - {step: a.(source), outcome: success, result: {n: 4}}
  - {step: a.(source), outcome: success, result: {n: 5}}
  - {step: a, outcome: failure, code: lab.busy}
  - {step: a, outcome: success, result: {id: x}}
expect:
  outcome: completed
  steps: {a: succeeded}
  dispatched: {a.(source): 1, a: [{n: 4}, {n: 4}]}

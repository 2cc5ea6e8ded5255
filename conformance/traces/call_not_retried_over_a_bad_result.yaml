why: A call is not retried over a write that happened, and whose result was of no use.
requirements: [action.invalid_result, unknown.not_repeated]
capability: wf.composition
requires_profiles: []
files:
  child.yaml: |
    inputs: {n: {type: int, default: 1}}
    steps:
      - {id: fetch, action: lab.look, with: {n: "{{ inputs.n }}"}}
      - {id: share, set: "{{ 6 // inputs.n }}"}
      - {id: save, action: lab.pay, on_unknown: abort}
    outputs: {share: "{{ share }}", saved: "{{ save.id }}"}
workfile:
  steps:
    - {id: c, call: child.yaml, retry: 2}
actions:
  - {step: c.fetch, outcome: success, result: {n: 0}}
  - {step: c.save, outcome: success, result: {id: [1]}}
  - {step: c.fetch, outcome: success, result: {n: 0}}
  - {step: c.save, outcome: success, result: {id: x}}
expect:
  outcome: failed
  code: flow.invalid_result
  steps: {c: failed, c.fetch: succeeded, c.share: succeeded, c.save: failed}
  codes: {c: flow.invalid_result, c.save: flow.invalid_result}
  dispatched: {c.fetch: 1, c.save: 1}

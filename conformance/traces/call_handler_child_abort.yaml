why: An abort ends only the child. Its caller may handle that.
requirements: [call.failure, unknown.abort]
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
    - {id: c, call: child.yaml, catch: [{result: {share: -1, saved: "{{ error.code }}"}}]}
actions:
  - {step: c.fetch, outcome: success, result: {n: 0}}
  - {step: c.save, outcome: unknown}
expect:
  outcome: completed
  steps: {c: succeeded, c.fetch: succeeded, c.share: succeeded, c.save: failed}
  codes: {c: flow.action_ambiguous, c.save: flow.action_ambiguous}
  dispatched: {c.save: 1}
  bindings: {c.saved: flow.action_ambiguous}

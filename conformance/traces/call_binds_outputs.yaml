why: A child has its own inputs and defaults, and its call binds its outputs and nothing else.
requirements: [call.outputs, call.inputs]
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
  inputs: {n: {type: int, default: 9}}
  steps:
    - {id: c, call: child.yaml, with: {n: 2}}
    - {id: d, call: child.yaml}
actions:
  - {step: c.fetch, outcome: success, result: {n: 0}}
  - {step: c.save, outcome: success, result: {id: x}}
  - {step: d.fetch, outcome: success, result: {n: 0}}
  - {step: d.save, outcome: success, result: {id: y}}
expect:
  outcome: completed
  steps:
    c: succeeded
    c.fetch: succeeded
    c.share: succeeded
    c.save: succeeded
    d: succeeded
    d.fetch: succeeded
    d.share: succeeded
    d.save: succeeded
  bindings: {c: {share: 3, saved: x}, d: {share: 6, saved: y}}
  dispatched: {c.fetch: [{n: 2}], d.fetch: [{n: 1}]}

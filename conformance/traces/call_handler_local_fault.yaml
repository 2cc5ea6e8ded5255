why: A fault in the call's own arguments starts no child, and a handler of any failure leaves it.
requirements: [catch.fault, call.inputs]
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
  inputs: {zero: {type: int, default: 0}}
  steps:
    - id: c
      call: child.yaml
      with: {n: "{{ 1 // inputs.zero }}"}
      catch: [{result: {share: -1, saved: "{{ error.code }} at {{ error.step }}"}}]
actions:
  - {step: c.fetch, outcome: success, result: {n: 0}}
expect:
  outcome: failed
  code: fault.division
  steps: {c: failed, c.fetch: not_run}
  codes: {c: fault.division}
  dispatched: {c.fetch: 0}

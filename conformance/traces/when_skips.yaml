why: A skipped step evaluates and dispatches nothing, and binds null.
requirements: [when.skip, policy.precedence]
requires_profiles: []
workfile:
  inputs: {zero: {type: int, default: 0}}
  steps:
    - {id: a, when: "{{ inputs.zero > 0 }}", action: lab.pay, with: {n: "{{ 1 // inputs.zero }}"}}
    - {id: p, when: "{{ inputs.zero > 0 }}", parallel: {branches: {one: [{id: inner, set: 1}]}}}
    - {id: b, when: "{{ a == null }}", set: 1}
actions:
  - {step: a, outcome: success, result: {id: x}}
expect:
  outcome: completed
  steps: {a: skipped, p: skipped, p.one.inner: not_run, b: succeeded}
  dispatched: {a: 0}
  bindings: {a: null, p: null, b: 1}

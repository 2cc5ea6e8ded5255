why: A step that is passed over has still failed, and binds null.
requirements: [on_fail.continue]
requires_profiles: []
workfile:
  steps:
    - {id: a, action: lab.look, on_fail: continue}
    - {id: b, when: "{{ a != null }}", set: "{{ a.n }}"}
  outputs: {n: "{{ b | default(-1) }}"}
actions:
  - {step: a, outcome: failure, code: lab.busy}
expect:
  outcome: completed
  steps: {a: failed, b: skipped}
  codes: {a: lab.busy}
  bindings: {a: null}
  outputs: {n: -1}

why: A call succeeds, and each of the child's outputs keeps its own suppression.
requirements: [dry_run.call, dry_run.not_null]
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
    - {id: c, call: child.yaml}
    - {id: fine, set: "{{ c.share }}"}
    - {id: not_fine, set: "{{ c.saved | default('none') }}"}
    - {id: whole, set: "{{ c | length }}"}
  outputs: {a: "{{ fine }}", b: "{{ not_fine }}"}
dry_run: true
actions:
  - {step: c.fetch, outcome: success, result: {n: 0}}
  - {step: c.save, outcome: success, result: {id: x}}
expect:
  outcome: completed
  steps:
    c: succeeded
    c.fetch: succeeded
    c.share: succeeded
    c.save: suppressed
    fine: succeeded
    not_fine: suppressed
    whole: suppressed
  dispatched: {c.fetch: 1, c.save: 0}
  bindings: {c: {share: 6, saved: null}, not_fine: null}
  outputs: {a: 6, b: null}

why: A call with a suppressed argument starts no child.
requirements: [dry_run.dependents]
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
    - {id: paid, action: lab.pay}
    - {id: c, call: child.yaml, with: {n: "{{ paid.id | length }}"}}
dry_run: true
actions:
  - {step: c.fetch, outcome: success, result: {n: 0}}
expect:
  outcome: completed
  steps: {paid: suppressed, c: suppressed, c.fetch: not_run}
  dispatched: {c.fetch: 0}

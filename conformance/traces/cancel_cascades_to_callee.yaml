why: Cancelling the caller cancels the child, and the call's handler does not see it.
requirements: [cancel.cascade, cancel.run]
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
    - {id: c, call: child.yaml, catch: [{codes: [flow.cancelled], steps: [{id: noted, set: 1}]}]}
    - {id: after, set: 1}
cancel_after: c.fetch
expect:
  outcome: cancelled
  steps: {c: cancelled, c.fetch: cancelled, c.share: not_run, c.(catch).noted: not_run, after: not_run}

why: A cancelled child fails its call, and a retry of any failure does not start it again.
requirements: [call.cancelled, call.cancelled_retry]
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
    - {id: after, set: 1}
cancel_after: {at: c, only: callee}
expect:
  outcome: failed
  code: flow.cancelled
  steps: {c: failed, c.fetch: cancelled, c.share: not_run, after: not_run}
  codes: {c: flow.cancelled}
  dispatched: {c.fetch: 1}

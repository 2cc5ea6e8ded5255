why: A child that is cancelled on its own is a failure that its caller may handle.
requirements: [call.cancelled, call.failure]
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
    - id: c
      call: child.yaml
      catch: [{result: {share: -1, saved: "{{ error.code }} at {{ error.step }}"}}]
    - {id: after, set: 1}
cancel_after: {at: c, only: callee}
expect:
  outcome: completed
  steps: {c: succeeded, c.fetch: cancelled, c.share: not_run, after: succeeded}
  codes: {c: flow.cancelled}
  bindings: {c.saved: flow.cancelled at c}

why: The call's timeout cancels the child, and the handler sees the timeout and not the cancellation.
requirements: [cancel.cascade, timeout.step]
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
      timeout: 1h
      catch: [{result: {share: -1, saved: "{{ error.code }} at {{ error.step }}"}}]
deadlines: [c]
expect:
  outcome: completed
  steps: {c: succeeded, c.fetch: cancelled, c.share: not_run}
  codes: {c: flow.timeout}
  bindings: {c.saved: flow.timeout at c}

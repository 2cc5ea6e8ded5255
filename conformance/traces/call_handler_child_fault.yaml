why: A child's fault is an ordinary failure to its caller, which retries it and handles it without naming it.
requirements: [call.failure, catch.fault]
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
      with: {n: 0}
      retry: 2
      catch: [{result: {share: -1, saved: "{{ error.code }} at {{ error.step }}"}}]
actions:
  - {step: c.fetch, outcome: success, result: {n: 0}}
  - {step: c.fetch, outcome: success, result: {n: 0}}
expect:
  outcome: completed
  steps: {c: succeeded, c.fetch: succeeded, c.share: failed, c.save: not_run}
  codes: {c: fault.division, c.share: fault.division}
  dispatched: {c.fetch: 2}
  bindings: {c.saved: fault.division at c.share}

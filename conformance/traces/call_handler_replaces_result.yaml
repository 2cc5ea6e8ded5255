why: A handler's result stands in for the outputs of a child that failed.
requirements: [call.failure, catch.first_match]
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
  outputs: {c: "{{ c }}"}
actions:
  - {step: c.fetch, outcome: failure, code: lab.busy}
expect:
  outcome: completed
  steps: {c: succeeded, c.fetch: failed, c.share: not_run, c.save: not_run}
  codes: {c: lab.busy, c.fetch: lab.busy}
  outputs: {c: {share: -1, saved: lab.busy at c.fetch}}

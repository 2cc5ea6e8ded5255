why: A caller reads the same members whether its child stopped or completed.
requirements: [stop.child, call.outputs, when.skip]
capability: wf.composition
requires_profiles: []
files:
  child.yaml: |
    inputs: {early: bool}
    steps:
      - {id: out, when: "{{ inputs.early }}", stop: {result: {n: 1.0}}}
      - {id: rest, set: 2.0}
    outputs: {n: "{{ rest }}"}
workfile:
  steps:
    - {id: stopped, call: child.yaml, with: {early: true}}
    - {id: whole, call: child.yaml, with: {early: false}}
  outputs: {both: ["{{ stopped.n }}", "{{ whole.n }}"]}
expect:
  outcome: completed
  steps:
    stopped: succeeded
    stopped.out: succeeded
    stopped.rest: not_run
    whole: succeeded
    whole.out: skipped
    whole.rest: succeeded
  outputs: {both: [1.0, 2.0]}

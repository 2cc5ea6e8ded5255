why: The outputs that a child's stop leaves out are null to its caller, which goes on.
requirements: [stop.child, stop.default_result]
capability: wf.composition
requires_profiles: []
files:
  child.yaml: "{steps: [{id: out, stop: enough}], outputs: {n: 1}}"
workfile:
  steps:
    - {id: c, call: child.yaml}
  outputs: {n: "{{ c.n | default(-1) }}"}
expect:
  outcome: completed
  steps: {c: succeeded, c.out: succeeded}
  bindings: {c: {n: null}}
  outputs: {n: -1}

why: A null that only the run can see is a fault in text.
requirements: [expr.interpolation, fault.type]
requires_profiles: []
workfile:
  steps:
    - {id: say, set: "it is {{ 'null' | from_json }}"}
expect:
  outcome: failed
  steps: {say: failed}
  codes: {say: fault.type}

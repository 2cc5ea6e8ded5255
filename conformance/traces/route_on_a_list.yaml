why: A value that no case could have is a fault, and does not take the default.
requirements: [route.fallback]
requires_profiles: []
workfile:
  steps:
    - {id: a, action: lab.echo}
    - {id: r, route: {on: "{{ a }}", cases: {x: []}, default: [{id: b, set: 2}]}}
actions:
  - {step: a, outcome: success, result: [x]}
expect:
  outcome: failed
  code: fault.type
  steps: {a: succeeded, r: failed, r.b: not_run}
  codes: {r: fault.type}

why: A route on a float is a fault, though it has a default.
requirements: [route.on]
requires_profiles: []
workfile:
  steps:
    - {id: a, action: lab.echo}
    - {id: r, route: {on: "{{ a }}", cases: {1: []}, default: [{id: other, set: 1}]}}
actions: [{step: a, outcome: success, result: 1.0}]
expect:
  outcome: failed
  code: fault.type
  steps: {r: failed, r.other: not_run}

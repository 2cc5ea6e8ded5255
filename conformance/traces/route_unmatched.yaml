why: A value that no case has takes the default, or else the route succeeds with no branch.
requirements: [route.fallback]
requires_profiles: []
workfile:
  inputs: {kind: string}
  steps:
    - {id: none, route: {on: "{{ inputs.kind }}", cases: {x: [{id: a, set: 1}]}}}
    - {id: other, route: {on: "{{ inputs.kind }}", cases: {x: []}, default: {steps: [{id: b, set: 4}], result: "{{ b + 1 }}"}}}
inputs: {kind: X}
expect:
  outcome: completed
  steps: {none: succeeded, none.a: not_run, other: succeeded, other.b: succeeded}
  bindings: {none: {branch: null, a: null}, other: {branch: default, result: 5}}

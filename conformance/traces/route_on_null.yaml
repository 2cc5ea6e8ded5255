why: Null takes the default, and not a case that is spelt like it.
requirements: [route.fallback]
requires_profiles: []
workfile:
  inputs: {kind: {type: string, nullable: true}}
  steps:
    - {id: r, route: {on: "{{ inputs.kind }}", cases: {"null": [{id: a, set: 1}]}, default: [{id: b, set: 2}]}}
expect:
  outcome: completed
  steps: {r: succeeded, r.a: not_run, r.b: succeeded}
  bindings: {r: {branch: default, a: null, b: 2}}

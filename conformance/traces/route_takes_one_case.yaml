why: Only the matching case runs. The steps of the others are null in what the route binds.
requirements: [route.branch, body.result]
requires_profiles: []
workfile:
  inputs: {kind: string, n: int}
  steps:
    - id: r
      route:
        on: "{{ inputs.kind }}"
        cases: {card: [{id: a, action: lab.pay}], cash: [{id: b, set: 2}]}
        default: [{id: c, set: 3}]
    - id: counted
      route: {on: "{{ inputs.n }}", cases: {1: {steps: [], result: one}, 2: {steps: [], result: two}}, default: {steps: [], result: many}}
inputs: {kind: cash, n: 2}
expect:
  outcome: completed
  steps: {r: succeeded, r.a: not_run, r.b: succeeded, r.c: not_run, counted: succeeded}
  dispatched: {r.a: 0}
  bindings: {r: {branch: cash, a: null, b: 2, c: null}, counted.result: two}

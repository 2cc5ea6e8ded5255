requirements: [diagnostic.warning.route_fallback]
why: A route over open text, in a state, has no default.
validator_claims: {profiles: [stateful-workflow]}
workfile:
  inputs: {kind: string}
  initial: a
  states:
    a: {final: true, steps: [{id: r, route: {on: "{{ inputs.kind }}", cases: {book: []}}}]}
expect: []
expect_warnings:
  - requirement: diagnostic.warning.route_fallback
    path: /states/a/steps/0
    explains: [unmatched-route-empty-success]
x-warns: [warning.route_fallback]

requirements: [code.reference.unknown, diagnostic.warning.route_fallback, validation.together]
why: A warning is given though the file has an error.
needs: resolution
workfile:
  inputs: {kind: string}
  steps:
    - {id: a, set: "{{ absent }}"}
    - {id: b, route: {on: "{{ inputs.kind }}", cases: {book: []}}}
expect: [reference.unknown]
expect_warnings:
  - {requirement: diagnostic.warning.route_fallback, path: /steps/1, explains: [unmatched-route-empty-success]}
x-warns: [warning.route_fallback]

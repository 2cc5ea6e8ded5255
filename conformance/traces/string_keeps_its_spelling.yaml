why: An unquoted 3.10 is that text as a default, an argument and a route's case.
requirements: [type.string_spelling, route.branch]
requires_profiles: []
workfile: |
  inputs: {version: {type: string, default: 3.10}}
  steps:
    - {id: r, route: {on: "{{ inputs.version }}", cases: {3.1: [{id: old, set: 1}], 3.10: [{id: new, set: 2}]}, default: []}}
    - {id: back, action: lab.refund, with: {id: 0755}}
actions:
  - {step: back, outcome: success, result: {id: x}}
expect:
  outcome: completed
  steps: {r: succeeded, r.old: not_run, r.new: succeeded, back: succeeded}
  bindings: {r.branch: "3.10"}
  dispatched: {back: [{id: "0755"}]}

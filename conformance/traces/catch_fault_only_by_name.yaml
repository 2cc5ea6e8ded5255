why: A fault is taken by a handler that names it, and by no handler of any failure, its own or one around it.
requirements: [catch.fault]
requires_profiles: []
workfile:
  inputs: {zero: {type: int, default: 0}}
  steps:
    - {id: a, set: "{{ 1 // inputs.zero }}", catch: [{result: 1}, {codes: [fault.division], result: 2}]}
    - id: p
      parallel: {branches: {one: [{id: b, set: "{{ 1 // inputs.zero }}", catch: [{result: 0}]}]}}
      catch: [{}]
expect:
  outcome: failed
  code: fault.division
  steps: {a: succeeded, p: failed, p.one.b: failed}
  codes: {a: fault.division, p: fault.division, p.one.b: fault.division}
  bindings: {a: 2}

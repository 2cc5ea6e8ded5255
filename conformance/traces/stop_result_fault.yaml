why: A stop whose result faults fails, and the run with it.
requirements: [stop.result_fault]
requires_profiles: []
workfile:
  inputs: {zero: {type: int, default: 0}}
  steps:
    - {id: out, stop: {result: {n: "{{ 1 // inputs.zero }}"}}}
  outputs: {n: 1}
expect:
  outcome: failed
  code: fault.division
  steps: {out: failed}
  codes: {out: fault.division}

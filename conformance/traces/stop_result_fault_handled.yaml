why: A stop whose fault is handled has stopped nothing, so the run goes on to its outputs.
requirements: [stop.result_fault, catch.fault]
requires_profiles: []
workfile:
  inputs: {zero: {type: int, default: 0}}
  steps:
    - {id: out, stop: {result: {n: "{{ 1 // inputs.zero }}"}}, catch: [{codes: [fault.division]}]}
    - {id: after, set: 2}
  outputs: {n: "{{ after }}"}
expect:
  outcome: completed
  steps: {out: succeeded, after: succeeded}
  codes: {out: fault.division}
  outputs: {n: 2}

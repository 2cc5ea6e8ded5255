why: A fault in the outputs fails a run whose steps all succeeded, whatever their policies.
requirements: [run.outputs_fault]
requires_profiles: []
workfile:
  inputs: {zero: {type: int, default: 0}}
  steps:
    - {id: a, set: 1, on_fail: continue, catch: [{codes: [fault.*], result: 2}]}
  outputs: {fine: "{{ a }}", broken: "{{ 1 // inputs.zero }}"}
expect:
  outcome: failed
  code: fault.division
  steps: {a: succeeded}

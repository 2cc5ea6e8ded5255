why: A concurrency that turns out to be 0 is a fault, and no pass runs.
requirements: [for_each.concurrency]
requires_profiles: []
workfile:
  inputs: {zero: {type: int, default: 0}}
  steps:
    - {id: all, for_each: {in: [1], as: n, concurrency: "{{ inputs.zero }}", steps: [{id: a, set: 1}]}}
expect:
  outcome: failed
  code: fault.argument
  steps: {all: failed, "all[0].a": not_run}
  codes: {all: fault.argument}

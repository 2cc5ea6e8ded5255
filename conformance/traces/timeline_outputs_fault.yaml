requirements: [run.outputs_fault, late.duplicate]
why: Outputs that fault are evaluated once and never selected, even if a better answer follows.
requires_profiles: []
workfile:
  steps:
    - {id: look, action: lab.look}
  outputs: {share: "{{ 10 // look.n }}"}
timeline:
  version: 1
  handles:
    look: {kind: action, path: look, attempt: 1}
  operations:
    - {id: look-starts, await: look, expect: {}}
    - {id: look-succeeds, deliver: {to: look, outcome: success, result: {n: 0}}, expect: {status: applied}}
    - {id: settled, settle: true, expect: {}}
    - {id: look-is-late, deliver: {to: look, outcome: success, result: {n: 5}}, expect: {status: late, unchanged: true}}
    - {id: end, settle: true, expect: {}}
  windows:
    - from: look-starts
      through: end
      counts: [{match: {kind: output-start}, exactly: 1}, {match: {kind: outputs}, exactly: 0}]
expect:
  outcome: failed
  code: fault.division
  steps: {look: succeeded}

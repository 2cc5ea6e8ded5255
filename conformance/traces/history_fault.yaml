requirements: [replay.recorded_endings]
why: A fault is reproduced by evaluating, and is no divergence.
requires_profiles: [durable-execution, replay]
workfile:
  steps:
    - {id: look, action: lab.look, with: {n: 1}}
    - {id: share, set: "{{ 10 // look.n }}"}
actions: [{step: look, outcome: success, result: {n: 0}}]
expect: {outcome: failed, code: fault.division, steps: {look: succeeded, share: failed}}
history:
  version: 1
  at: terminal
  expect: {facts: {codes: {share: fault.division}}, payloads: {"input:root": {class: inputs, value: '{}'}}}
  operations:
    - {id: show, operation: reconstruct, expect: {status: reconstructed}}
    - id: check
      operation: reevaluate
      expect:
        status: matched
        evaluations: [{boundary: "look@0#1", value: '{"n":1}'}, {boundary: share.fault, value: '{"code":"fault.division"}'}]

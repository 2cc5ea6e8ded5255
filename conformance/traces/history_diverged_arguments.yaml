requirements: [replay.divergence, replay.source_intact]
why: Re-evaluating stops at the first request that differs, and reconstructing does not notice it.
requires_profiles: [durable-execution, replay]
workfile:
  inputs: {n: int}
  steps:
    - {id: look, action: lab.look, with: {n: "{{ inputs.n }}"}}
    - {id: pay, action: lab.pay, with: {n: "{{ look.n * 100 }}"}}
  outputs: {id: "{{ pay.id }}"}
inputs: {n: 1}
actions:
  - {step: look, outcome: success, result: {n: 2}}
  - {step: pay, outcome: success, result: {id: p1}}
expect:
  outcome: completed
  steps: {look: succeeded, pay: succeeded}
  dispatched: {look: 1, pay: 1}
  outputs: {id: p1}
history:
  version: 1
  at: terminal
  expect:
    facts: {dispatch: {"look@0#1": succeeded, "pay@0#1": succeeded}}
  operations:
    - id: both
      operation: reevaluate
      override: {"arguments:look@0#1": '{"n":9}', "arguments:pay@0#1": '{"n":900}'}
      expect:
        status: diverged
        diagnostic: {reason: divergence, boundary: "look@0#1", recorded: '{"n":9}', evaluated: '{"n":1}'}
        evaluations: [{boundary: root.inputs, value: '{"n":1}'}, {boundary: "look@0#1", value: '{"n":1}'}]
    - id: second
      operation: reevaluate
      override: {"arguments:pay@0#1": '{"n":900}'}
      expect:
        status: diverged
        diagnostic: {reason: divergence, boundary: "pay@0#1", recorded: '{"n":900}', evaluated: '{"n":200}'}
        evaluations:
          - {boundary: root.inputs, value: '{"n":1}'}
          - {boundary: "look@0#1", value: '{"n":1}'}
          - {boundary: "pay@0#1", value: '{"n":200}'}
    - id: input
      operation: reevaluate
      override: {"input:root": '{"n":5}'}
      expect:
        status: diverged
        diagnostic: {reason: divergence, boundary: "look@0#1", recorded: '{"n":1}', evaluated: '{"n":5}'}
        evaluations: [{boundary: root.inputs, value: '{"n":5}'}, {boundary: "look@0#1", value: '{"n":5}'}]
    - {id: show, operation: reconstruct, override: {"arguments:pay@0#1": '{"n":900}'}, expect: {status: reconstructed}}
    - {id: sound, operation: reevaluate, expect: {status: matched}}

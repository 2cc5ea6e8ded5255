requirements: [replay.divergence, replay.reconstruct]
why: Reconstructing shows the recorded outputs, and only re-evaluating finds that they do not follow.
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
    - id: show
      operation: reconstruct
      override: {"output:root": '{"id":"p9"}'}
      expect: {status: reconstructed, state: {payloads: {"output:root": {class: outputs, value: '{"id":"p9"}'}}}}
    - id: check
      operation: reevaluate
      override: {"output:root": '{"id":"p9"}'}
      expect:
        status: diverged
        diagnostic: {reason: divergence, boundary: root.outputs, recorded: '{"id":"p9"}', evaluated: '{"id":"p1"}'}
        evaluations:
          - {boundary: root.inputs, value: '{"n":1}'}
          - {boundary: "look@0#1", value: '{"n":1}'}
          - {boundary: "pay@0#1", value: '{"n":200}'}
          - {boundary: root.outputs, value: '{"id":"p1"}'}

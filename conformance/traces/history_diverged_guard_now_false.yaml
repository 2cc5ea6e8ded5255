requirements: [replay.divergence]
why: A guard that let its step run, and now does not, diverges at the guard.
requires_profiles: [durable-execution, replay]
workfile:
  inputs: {go: bool}
  steps:
    - {id: pay, when: "{{ inputs.go }}", action: lab.pay, with: {n: 1}}
inputs: {go: true}
actions: [{step: pay, outcome: success, result: {id: p1}}]
expect: {outcome: completed, steps: {pay: succeeded}}
history:
  version: 1
  at: terminal
  expect: {facts: {dispatch: {"pay@0#1": succeeded}}}
  operations:
    - id: check
      operation: reevaluate
      override: {"input:root": '{"go":false}'}
      expect:
        status: diverged
        diagnostic: {reason: divergence, boundary: pay.when, recorded: "true", evaluated: "false"}
        evaluations: [{boundary: root.inputs, value: '{"go":false}'}, {boundary: pay.when, value: 'false'}]

requirements: [replay.divergence]
why: A guard that answers otherwise diverges there, before its step is evaluated.
requires_profiles: [durable-execution, replay]
workfile:
  inputs: {go: bool}
  steps:
    - {id: pay, when: "{{ inputs.go }}", action: lab.pay, with: {n: 1}}
inputs: {go: false}
expect: {outcome: completed, steps: {pay: skipped}}
history:
  version: 1
  at: terminal
  expect: {facts: {dispatch: {}}}
  operations:
    - id: check
      operation: reevaluate
      override: {"input:root": '{"go":true}'}
      expect:
        status: diverged
        diagnostic: {reason: divergence, boundary: pay.when, recorded: "false", evaluated: "true"}
        evaluations: [{boundary: root.inputs, value: '{"go":true}'}, {boundary: pay.when, value: 'true'}]

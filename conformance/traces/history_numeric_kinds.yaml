requirements: [replay.values, replay.divergence]
why: Ints, floats, negative zero and 64-bit ints stay apart, and one for another is a divergence.
requires_profiles: [durable-execution, replay]
workfile:
  inputs: {x: float}
  steps:
    - {id: half, set: "{{ 6 / 3 }}"}
    - {id: echo, action: lab.echo, with: {value: "{{ inputs.x }}"}}
  outputs: {all: "{{ echo }}"}
inputs: {x: -0.0}
actions: [{step: echo, outcome: success, result: [1, 1.0, -0.0, 9223372036854775807]}]
expect: {outcome: completed, steps: {half: succeeded, echo: succeeded}}
history:
  version: 1
  at: terminal
  expect:
    payloads:
      "input:root": {class: inputs, value: '{"x":-0.0}'}
      "binding:half": {class: results, value: '2.0'}
      "arguments:echo@0#1": {class: arguments, value: '{"value":-0.0}'}
      "result:echo@0#1": {class: results, value: '[1,1.0,-0.0,9223372036854775807]'}
      "output:root": {class: outputs, value: '{"all":[1,1.0,-0.0,9223372036854775807]}'}
  operations:
    - {id: show, operation: reconstruct, expect: {status: reconstructed}}
    - {id: check, operation: reevaluate, expect: {status: matched, evaluations: [{boundary: half.result, value: '2.0'}]}}
    - id: int_for_float
      operation: reevaluate
      override: {"binding:half": "2"}
      expect:
        status: diverged
        diagnostic: {reason: divergence, boundary: half.result, recorded: "2", evaluated: "2.0"}
        evaluations: [{boundary: root.inputs, value: '{"x":-0.0}'}, {boundary: half.result, value: '2.0'}]
    - id: zero_without_sign
      operation: reevaluate
      override: {"arguments:echo@0#1": '{"value":0.0}'}
      expect:
        status: diverged
        diagnostic: {reason: divergence, boundary: "echo@0#1", recorded: '{"value":0.0}', evaluated: '{"value":-0.0}'}
        evaluations:
          - {boundary: root.inputs, value: '{"x":-0.0}'}
          - {boundary: half.result, value: '2.0'}
          - {boundary: "echo@0#1", value: '{"value":-0.0}'}

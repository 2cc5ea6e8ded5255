requirements: [replay.unrecorded]
why: A timer that the history lacks is named with its request, and is not set.
requires_profiles: [durable-execution, replay]
workfile:
  inputs: {ns: {type: list, items: int}}
  steps:
    - id: each
      for_each: {in: "{{ inputs.ns }}", as: n, steps: [{id: pause, wait: 2s}]}
inputs: {ns: []}
expect: {outcome: completed, steps: {each: succeeded}}
history:
  version: 1
  at: terminal
  expect: {facts: {timers: {}}}
  operations:
    - id: longer
      operation: reevaluate
      override: {"input:root": '{"ns":[1]}'}
      expect:
        status: diverged
        diagnostic: {reason: unrecorded-boundary, boundary: "each[0].pause@0#wait", evaluated: '{"delay_ms":2000}'}
        evaluations: [{boundary: root.inputs, value: '{"ns":[1]}'}, {boundary: "each[0].pause@0#wait", value: '{"delay_ms":2000}'}]

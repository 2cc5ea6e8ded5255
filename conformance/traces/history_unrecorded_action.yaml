requirements: [replay.unrecorded]
why: An action that the history lacks is named with its request, and is not performed.
requires_profiles: [durable-execution, replay]
workfile:
  inputs: {ns: {type: list, items: int}}
  steps:
    - id: each
      for_each:
        in: "{{ inputs.ns }}"
        as: n
        steps: [{id: pay, action: lab.pay, with: {n: "{{ n }}"}}]
inputs: {ns: [1]}
actions: [{step: "each[0].pay", outcome: success, result: {id: p1}}]
expect: {outcome: completed, steps: {each: succeeded, "each[0].pay": succeeded}}
history:
  version: 1
  at: terminal
  expect: {facts: {dispatch: {"each[0].pay@0#1": succeeded}}}
  operations:
    - id: sound
      operation: reevaluate
      expect: {status: matched, evaluations: [{boundary: each.result, value: '{"items":[{"pay":{"id":"p1"}}]}'}]}
    - id: longer
      operation: reevaluate
      override: {"input:root": '{"ns":[1,2,3]}'}
      expect:
        status: diverged
        diagnostic: {reason: unrecorded-boundary, boundary: "each[1].pay@0#1", evaluated: '{"n":2}'}
        evaluations:
          - {boundary: root.inputs, value: '{"ns":[1,2,3]}'}
          - {boundary: "each[0].pay@0#1", value: '{"n":1}'}
          - {boundary: "each[1].pay@0#1", value: '{"n":2}'}

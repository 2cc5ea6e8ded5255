requirements: [replay.stop, replay.values, replay.divergence]
why: A stop's result is kept with its numeric kinds, and is compared at the stop.
requires_profiles: [durable-execution, replay]
workfile:
  steps:
    - {id: look, action: lab.look, with: {n: 1}}
    - {id: done, when: "{{ look.n > 1 }}", stop: {reason: enough, result: {share: "{{ look.n / 2 }}"}}}
    - {id: pay, action: lab.pay, with: {n: 1}}
  outputs: {share: 0.5}
actions: [{step: look, outcome: success, result: {n: 2}}]
expect: {outcome: stopped, steps: {look: succeeded, done: succeeded, pay: not_run}, outputs: {share: 1.0}}
history:
  version: 1
  at: terminal
  expect:
    facts: {stops: {root: {path: done, reason: enough}}}
    payloads: {"output:root": {class: outputs, value: '{"share":1.0}'}}
  operations:
    - {id: show, operation: reconstruct, expect: {status: reconstructed}}
    - {id: check, operation: reevaluate, expect: {status: matched, evaluations: [{boundary: done.result, value: '{"share":1.0}'}]}}
    - id: again
      operation: continue
      expect:
        status: continued
        decisions: [{kind: reuse, boundary: "look@0#1"}]
        state: {facts: {runs: {root: stopped}}, payloads: {"output:root": {class: outputs, value: '{"share":1.0}'}}}
    - id: altered
      operation: reevaluate
      override: {"output:root": '{"share":1}'}
      expect:
        status: diverged
        diagnostic: {reason: divergence, boundary: done.result, recorded: '{"share":1}', evaluated: '{"share":1.0}'}
        evaluations:
          - {boundary: root.inputs, value: '{}'}
          - {boundary: "look@0#1", value: '{"n":1}'}
          - {boundary: done.when, value: 'true'}
          - {boundary: done.result, value: '{"share":1.0}'}

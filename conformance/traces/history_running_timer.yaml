requirements: [replay.timers, replay.live, replay.continue, replay.unfinished, replay.source_intact]
why: A run that sleeps goes on with the timer that it had, and only once that expires.
requires_profiles: [durable-execution, replay]
workfile:
  inputs: {n: int}
  steps:
    - {id: look, action: lab.look, with: {n: "{{ inputs.n }}"}}
    - {id: pause, wait: 1h}
    - {id: pay, action: lab.pay, with: {n: "{{ look.n * 100 }}"}}
  outputs: {id: "{{ pay.id }}"}
inputs: {n: 1}
timeline:
  version: 2
  handles:
    look: {kind: action, path: look, attempt: 1, generation: 0}
    pause: {kind: timer, path: pause, purpose: wait, occurrence: 1, generation: 0}
    pay: {kind: action, path: pay, attempt: 1, generation: 0}
  operations:
    - {id: look_sent, await: look, expect: {}}
    - {id: look_answered, deliver: {to: look, outcome: success, result: {n: 2}}, expect: {status: applied}}
    - {id: asleep, await: pause, expect: {}}
    - {id: awake, expire: pause, expect: {status: applied}}
    - {id: pay_sent, await: pay, expect: {}}
    - {id: pay_answered, deliver: {to: pay, outcome: success, result: {id: p1}}, expect: {status: applied}}
    - {id: end, settle: true, expect: {}}
expect: {outcome: completed, steps: {look: succeeded, pause: succeeded, pay: succeeded}, outputs: {id: p1}}
history:
  version: 1
  at: asleep
  expect: {facts: {runs: {root: active}, timers: {"pause@0#wait": {active: true, delay_ms: 3600000}}}}
  operations:
    - {id: show, operation: reconstruct, expect: {status: reconstructed}}
    - {id: check, operation: reevaluate, expect: {status: matched, evaluations: [{boundary: "pause@0#wait", value: '{"delay_ms":3600000}'}]}}
    - id: wake
      operation: continue
      timers: ["pause@0#wait"]
      actions: [{boundary: "pay@0#1", outcome: success, result: '{"id":"p2"}'}]
      expect:
        status: continued
        decisions:
          - {kind: reuse, boundary: "look@0#1"}
          - {kind: reuse, boundary: "pause@0#wait"}
          - {kind: live, boundary: "pause@0#wait", complete: true}
        effects:
          - {kind: timer, boundary: "pause@0#wait", after: 3}
          - {kind: action, boundary: "pay@0#1", arguments: '{"n":200}', after: 3}
        state:
          facts: {runs: {root: completed}, timers: {"pause@0#wait": {active: false}}}
          payloads: {"output:root": {class: outputs, value: '{"id":"p2"}'}}
    - id: sleep_on
      operation: continue
      actions: [{boundary: "pay@0#1", outcome: success, result: '{"id":"p2"}'}]
      expect:
        status: continued
        decisions: [{kind: reuse, boundary: "look@0#1"}, {kind: reuse, boundary: "pause@0#wait"}]
        state: {facts: {runs: {root: active}, timers: {"pause@0#wait": {active: true}}}}

requirements: [replay.compatible.wait]
why: A wait of another length is a new timer, and what followed the old one is invalidated.
requires_profiles: [durable-execution, replay]
workfile:
  inputs: {n: int}
  steps:
    - {id: look, action: lab.look, with: {n: "{{ inputs.n }}"}}
    - {id: pause, wait: 1s}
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
files:
  next.yaml: |
    inputs: {n: int}
    steps:
      - {id: look, action: lab.look, with: {n: "{{ inputs.n }}"}}
      - {id: pause, wait: 2s}
      - {id: pay, action: lab.pay, with: {n: "{{ look.n * 100 }}"}}
    outputs: {id: "{{ pay.id }}"}
history:
  version: 1
  at: terminal
  expect: {facts: {timers: {"pause@0#wait": {active: false, delay_ms: 1000}}}}
  operations:
    - id: next
      operation: continue
      definition: next.yaml
      timers: ["pause@0#wait"]
      actions: [{boundary: "pay@0#1", outcome: success, result: '{"id":"p2"}'}]
      expect:
        status: continued
        decisions:
          - {kind: reuse, boundary: "look@0#1"}
          - {kind: invalidate, boundary: "pause@0#wait", discarded: ["pause@0#wait", "pay@0#1"]}
          - {kind: live, boundary: "pause@0#wait", complete: true}
        effects:
          - {kind: timer, boundary: "pause@0#wait", after: 3}
          - {kind: action, boundary: "pay@0#1", arguments: '{"n":200}', after: 3}
        compatibility: []
        state: {facts: {timers: {"pause@0#wait": {delay_ms: 2000}}}}

requirements: [replay.successor, replay.live, replay.pins, replay.source_intact, replay.doubt]
why: A successor reuses every step, and runs only the one that it adds, which may hold it.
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
files:
  next.yaml: |
    inputs: {n: int}
    steps:
      - {id: look, action: lab.look, with: {n: "{{ inputs.n }}"}}
      - {id: pay, action: lab.pay, with: {n: "{{ look.n * 100 }}"}}
      - {id: back, action: lab.refund, with: {id: "{{ pay.id }}"}}
    outputs: {id: "{{ back.id }}"}
history:
  version: 1
  at: terminal
  expect:
    facts: {dispatch: {"look@0#1": succeeded, "pay@0#1": succeeded}}
  operations:
    - id: next
      operation: continue
      definition: next.yaml
      actions: [{boundary: "back@0#1", outcome: success, result: '{"id":"r1"}'}]
      expect:
        status: continued
        evaluations: [{boundary: "back@0#1", value: '{"id":"p1"}'}, {boundary: root.outputs, value: '{"id":"r1"}'}]
        decisions:
          - {kind: reuse, boundary: "look@0#1"}
          - {kind: reuse, boundary: "pay@0#1"}
          - {kind: live, boundary: "back@0#1", complete: true}
        effects: [{kind: action, boundary: "back@0#1", arguments: '{"id":"p1"}', after: 3}]
        compatibility: []
        state: {facts: {runs: {root: completed}}, payloads: {"output:root": {class: outputs, value: '{"id":"r1"}'}}}
    - id: lost
      operation: continue
      definition: next.yaml
      actions: [{boundary: "back@0#1", outcome: unknown}]
      expect:
        status: held
        decisions:
          - {kind: reuse, boundary: "look@0#1"}
          - {kind: reuse, boundary: "pay@0#1"}
          - {kind: live, boundary: "back@0#1", complete: true}
        effects: [{kind: action, boundary: "back@0#1", arguments: '{"id":"p1"}', after: 3}]
        state: {facts: {codes: {back: flow.action_ambiguous}}}

requirements: [replay.compatible.arguments, replay.invalidation]
why: Other arguments invalidate their step and the rest, even one that would be asked for as before.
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
      - {id: look, action: lab.look, with: {n: "{{ inputs.n + 1 }}"}}
      - {id: pay, action: lab.pay, with: {n: "{{ look.n * 100 }}"}}
    outputs: {id: "{{ pay.id }}"}
history:
  version: 1
  at: terminal
  expect:
    facts: {dispatch: {"look@0#1": succeeded, "pay@0#1": succeeded}}
  operations:
    - id: next
      operation: continue
      definition: next.yaml
      actions:
        - {boundary: "look@0#1", outcome: success, result: '{"n":2}'}
        - {boundary: "pay@0#1", outcome: success, result: '{"id":"p2"}'}
      expect:
        status: continued
        decisions:
          - {kind: invalidate, boundary: "look@0#1", discarded: ["look@0#1", "pay@0#1"]}
          - {kind: live, boundary: "look@0#1", complete: true}
        effects:
          - {kind: action, boundary: "look@0#1", arguments: '{"n":2}', after: 2}
          - {kind: action, boundary: "pay@0#1", arguments: '{"n":200}', after: 2}
        state: {payloads: {"output:root": {class: outputs, value: '{"id":"p2"}'}}}
        compatibility:
          - {boundary: "look@0#1", dimension: generation, compatible: true}
          - {boundary: "look@0#1", dimension: artifact, compatible: true}
          - {boundary: "look@0#1", dimension: connection, compatible: true}
          - {boundary: "look@0#1", dimension: arguments, compatible: false}
          - {boundary: "look@0#1", dimension: dry-run, compatible: true}
          - {boundary: "look@0#1", dimension: timeout, compatible: true}
          - {boundary: "look@0#1", dimension: attempts, compatible: true}
          - {boundary: "look@0#1", dimension: profile-inputs, compatible: true}
          - {boundary: "look@0#1", dimension: result, compatible: true}

requirements: [replay.compatible.dry_run, replay.suppression]
why: A dry successor of a real run reads again, and suppresses the write that the source made.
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
    outputs: {id: "{{ pay.id }}"}
history:
  version: 1
  at: terminal
  expect:
    facts: {dispatch: {"look@0#1": succeeded, "pay@0#1": succeeded}}
  operations:
    - id: dry
      operation: continue
      definition: next.yaml
      context: {dry_run: true}
      actions:
        - {boundary: "look@0#1", outcome: success, result: '{"n":3}'}
        - {boundary: "pay@0#1", outcome: success, result: '{"id":"p2"}'}
      expect:
        status: continued
        decisions:
          - {kind: invalidate, boundary: "look@0#1", discarded: ["look@0#1", "pay@0#1"]}
          - {kind: live, boundary: "look@0#1", complete: true}
        effects: [{kind: action, boundary: "look@0#1", arguments: '{"n":1}', after: 2}]
        state:
          facts: {steps: {pay: suppressed}, suppression: {root.outputs: [/id]}}
          payloads: {"output:root": {class: outputs, value: '{"id":null}'}}
        compatibility:
          - {boundary: "look@0#1", dimension: generation, compatible: true}
          - {boundary: "look@0#1", dimension: artifact, compatible: true}
          - {boundary: "look@0#1", dimension: connection, compatible: true}
          - {boundary: "look@0#1", dimension: arguments, compatible: true}
          - {boundary: "look@0#1", dimension: dry-run, compatible: false}
          - {boundary: "look@0#1", dimension: timeout, compatible: true}
          - {boundary: "look@0#1", dimension: attempts, compatible: true}
          - {boundary: "look@0#1", dimension: profile-inputs, compatible: true}
          - {boundary: "look@0#1", dimension: result, compatible: true}
    - id: real
      operation: continue
      definition: next.yaml
      context: {dry_run: false}
      expect:
        status: continued
        decisions: [{kind: reuse, boundary: "look@0#1"}, {kind: reuse, boundary: "pay@0#1"}]

requirements: [replay.compatible.artifact]
why: Another action with the same arguments and result type is another artifact.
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
      - {id: pay, action: lab.put, with: {n: "{{ look.n * 100 }}"}}
    outputs: {id: "{{ pay.id }}"}
history:
  version: 1
  at: terminal
  expect: {facts: {contexts: {"pay@0#1": {operation: lab.pay}}}}
  operations:
    - id: next
      operation: continue
      definition: next.yaml
      actions: [{boundary: "pay@0#1", outcome: success, result: '{"id":"p2"}'}]
      expect:
        status: continued
        decisions:
          - {kind: reuse, boundary: "look@0#1"}
          - {kind: invalidate, boundary: "pay@0#1", discarded: ["pay@0#1"]}
          - {kind: live, boundary: "pay@0#1", complete: true}
        effects: [{kind: action, boundary: "pay@0#1", arguments: '{"n":200}', after: 3}]
        state: {facts: {contexts: {"pay@0#1": {operation: lab.put}}}, payloads: {"output:root": {class: outputs, value: '{"id":"p2"}'}}}
        compatibility:
          - {boundary: "pay@0#1", dimension: generation, compatible: true}
          - {boundary: "pay@0#1", dimension: artifact, compatible: false}
          - {boundary: "pay@0#1", dimension: connection, compatible: true}
          - {boundary: "pay@0#1", dimension: arguments, compatible: true}
          - {boundary: "pay@0#1", dimension: dry-run, compatible: true}
          - {boundary: "pay@0#1", dimension: timeout, compatible: true}
          - {boundary: "pay@0#1", dimension: attempts, compatible: true}
          - {boundary: "pay@0#1", dimension: profile-inputs, compatible: true}
          - {boundary: "pay@0#1", dimension: result, compatible: true}

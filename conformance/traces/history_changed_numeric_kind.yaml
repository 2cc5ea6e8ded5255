requirements: [replay.compatible.arguments, replay.values]
why: An argument of 1.0 is not the recorded 1.
requires_profiles: [durable-execution, replay]
workfile:
  steps: [{id: echo, action: lab.echo, with: {value: 1}}]
files:
  next.yaml: |
    steps: [{id: echo, action: lab.echo, with: {value: 1.0}}]
actions: [{step: echo, outcome: success, result: old}]
expect: {outcome: completed, steps: {echo: succeeded}}
history:
  version: 1
  at: terminal
  expect: {payloads: {"arguments:echo@0#1": {class: arguments, value: '{"value":1}'}}}
  operations:
    - id: next
      operation: continue
      definition: next.yaml
      actions: [{boundary: "echo@0#1", outcome: success, result: '"new"'}]
      expect:
        status: continued
        decisions: [{kind: invalidate, boundary: "echo@0#1", discarded: ["echo@0#1"]}, {kind: live, boundary: "echo@0#1", complete: true}]
        effects: [{kind: action, boundary: "echo@0#1", arguments: '{"value":1.0}', after: 2}]
        compatibility:
          - {boundary: "echo@0#1", dimension: generation, compatible: true}
          - {boundary: "echo@0#1", dimension: artifact, compatible: true}
          - {boundary: "echo@0#1", dimension: connection, compatible: true}
          - {boundary: "echo@0#1", dimension: arguments, compatible: false}
          - {boundary: "echo@0#1", dimension: dry-run, compatible: true}
          - {boundary: "echo@0#1", dimension: timeout, compatible: true}
          - {boundary: "echo@0#1", dimension: attempts, compatible: true}
          - {boundary: "echo@0#1", dimension: profile-inputs, compatible: true}
          - {boundary: "echo@0#1", dimension: result, compatible: true}

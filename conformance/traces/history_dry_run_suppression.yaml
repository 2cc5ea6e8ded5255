requirements: [replay.suppression, replay.compatible.dry_run]
why: Suppression is a fact apart from null, and a real successor reuses nothing of a dry run.
requires_profiles: [durable-execution, replay]
workfile:
  inputs: {n: int}
  steps:
    - {id: look, action: lab.look, with: {n: "{{ inputs.n }}"}}
    - {id: pay, action: lab.pay, with: {n: "{{ look.n * 100 }}"}}
  outputs: {id: "{{ pay.id }}", none: null}
files:
  next.yaml: |
    inputs: {n: int}
    steps:
      - {id: look, action: lab.look, with: {n: "{{ inputs.n }}"}}
      - {id: pay, action: lab.pay, with: {n: "{{ look.n * 100 }}"}}
    outputs: {id: "{{ pay.id }}"}
dry_run: true
inputs: {n: 1}
actions: [{step: look, outcome: success, result: {n: 2}}]
expect: {outcome: completed, steps: {look: succeeded, pay: suppressed}, outputs: {id: null, none: null}}
history:
  version: 1
  at: terminal
  expect:
    facts:
      suppression: {pay: [""], root.outputs: [/id]}
      contexts: {"look@0#1": {dry_run: true}}
  operations:
    - {id: show, operation: reconstruct, expect: {status: reconstructed}}
    - {id: check, operation: reevaluate, expect: {status: matched, evaluations: [{boundary: "look@0#1", value: '{"n":1}'}]}}
    - id: real
      operation: continue
      definition: next.yaml
      context: {dry_run: false}
      actions:
        - {boundary: "look@0#1", outcome: success, result: '{"n":3}'}
        - {boundary: "pay@0#1", outcome: success, result: '{"id":"p1"}'}
      expect:
        status: continued
        decisions: [{kind: invalidate, boundary: "look@0#1", discarded: ["look@0#1"]}, {kind: live, boundary: "look@0#1", complete: true}]
        effects:
          - {kind: action, boundary: "look@0#1", arguments: '{"n":1}', after: 2}
          - {kind: action, boundary: "pay@0#1", arguments: '{"n":300}', after: 2}
        state: {facts: {suppression: {}}, payloads: {"output:root": {class: outputs, value: '{"id":"p1"}'}}}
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

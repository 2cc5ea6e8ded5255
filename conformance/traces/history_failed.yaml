requirements: [replay.reconstruct, replay.recorded_endings, replay.failed]
why: A failure keeps its code and details, and a successor runs only the failed step anew.
requires_profiles: [durable-execution, replay]
workfile:
  inputs: {n: int}
  steps:
    - {id: look, action: lab.look, with: {n: "{{ inputs.n }}"}}
    - {id: pay, action: lab.pay, with: {n: "{{ look.n * 100 }}"}}
  outputs: {id: "{{ pay.id }}"}
files:
  next.yaml: |
    inputs: {n: int}
    steps:
      - {id: look, action: lab.look, with: {n: "{{ inputs.n }}"}}
      - {id: pay, action: lab.pay, with: {n: "{{ look.n * 100 }}"}}
    outputs: {id: "{{ pay.id }}"}
inputs: {n: 1}
actions:
  - {step: look, outcome: success, result: {n: 2}}
  - {step: pay, outcome: failure, code: lab.declined, details: {limit: 1.0}}
expect: {outcome: failed, code: lab.declined, steps: {look: succeeded, pay: failed}}
history:
  version: 1
  at: terminal
  expect:
    facts:
      codes: {pay: lab.declined, "pay@0#1": lab.declined}
      dispatch: {"pay@0#1": failed}
    payloads: {"details:pay@0#1": {class: results, value: '{"limit":1.0}'}}
  operations:
    - {id: show, operation: reconstruct, expect: {status: reconstructed}}
    - {id: check, operation: reevaluate, expect: {status: matched, evaluations: [{boundary: "pay@0#1", value: '{"n":200}'}]}}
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
        state: {payloads: {"output:root": {class: outputs, value: '{"id":"p2"}'}}}
        compatibility: []

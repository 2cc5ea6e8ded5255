requirements: [replay.reconstruct.needs, replay.reevaluate.needs, replay.continue.needs, replay.missing_payload]
why: Without inputs every operation is refused, though all that came of them is kept.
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
reduce: [inputs]
history:
  version: 1
  at: terminal
  expect:
    facts: {dispatch: {"look@0#1": succeeded, "pay@0#1": succeeded}}
  operations:
    - id: show
      operation: reconstruct
      view: reduced
      expect: {status: refused, diagnostic: {reason: missing-payload, boundary: root.inputs, class: inputs}}
    - id: check
      operation: reevaluate
      view: reduced
      expect: {status: refused, diagnostic: {reason: missing-payload, boundary: root.inputs, class: inputs}}
    - id: next
      operation: continue
      view: reduced
      definition: next.yaml
      expect: {status: refused, diagnostic: {reason: missing-payload, boundary: root.inputs, class: inputs}}
    - {id: intact, operation: reevaluate, view: original, expect: {status: matched}}

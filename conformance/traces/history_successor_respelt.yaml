requirements: [replay.compatible.rest, replay.successor]
why: Another spelling, another failure policy and other outputs invalidate nothing.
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
      - {id: look, action: lab.look, with: {n: "{{ inputs.n }}"}, catch: [{result: {n: 0}}]}
      - {id: cents, set: "{{ 100 * look.n }}"}
      - {id: pay, action: lab.pay, with: {n: "{{ cents }}"}, on_unknown: fail}
    outputs: {paid: "{{ pay.id }} for {{ cents }}"}
history:
  version: 1
  at: terminal
  expect:
    facts: {dispatch: {"look@0#1": succeeded, "pay@0#1": succeeded}}
  operations:
    - id: next
      operation: continue
      definition: next.yaml
      expect:
        status: continued
        decisions: [{kind: reuse, boundary: "look@0#1"}, {kind: reuse, boundary: "pay@0#1"}]
        compatibility: []
        state: {payloads: {"output:root": {class: outputs, value: '{"paid":"p1 for 200"}'}}}

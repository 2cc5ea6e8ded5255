requirements: [replay.inconsistent]
why: An attempt that both succeeded and failed is refused by every operation.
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
history:
  version: 1
  at: terminal
  expect:
    facts: {dispatch: {"look@0#1": succeeded, "pay@0#1": succeeded}}
  operations:
    - id: show
      operation: reconstruct
      damage: inconsistent-history
      expect: {status: refused, diagnostic: {reason: inconsistent-history, boundary: "look@0#1"}}
    - id: check
      operation: reevaluate
      damage: inconsistent-history
      expect: {status: refused, diagnostic: {reason: inconsistent-history, boundary: "look@0#1"}}
    - id: again
      operation: continue
      damage: inconsistent-history
      expect: {status: refused, diagnostic: {reason: inconsistent-history, boundary: "look@0#1"}}
    - {id: sound, operation: reevaluate, expect: {status: matched}}

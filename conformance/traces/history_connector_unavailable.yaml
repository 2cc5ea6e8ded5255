requirements: [replay.reconstruct.alone, replay.dependencies]
why: A run whose connector is gone can still be reconstructed, but not continued.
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
      dependencies: [{path: "connector:lab", source: missing}]
      expect: {status: reconstructed}
    - id: again
      operation: continue
      dependencies: [{path: "connector:lab", source: missing}]
      expect: {status: refused, diagnostic: {reason: content-unavailable, boundary: root, code: deployment.dependency}}

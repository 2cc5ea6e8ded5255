requirements: [replay.missing_payload, replay.reconstruct.needs]
why: Single payloads are removed one after another, and a refusal names the earliest that is needed.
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
reduce: [outputs]
history:
  version: 1
  at: terminal
  expect:
    facts: {dispatch: {"look@0#1": succeeded, "pay@0#1": succeeded}}
  reductions:
    - {id: one, from: original, remove: ["arguments:pay@0#1"]}
    - {id: two, from: one, remove: ["result:look@0#1", "binding:look"]}
    - {id: three, from: reduced, remove: ["binding:pay"]}
  operations:
    - {id: show_one, operation: reconstruct, view: one, expect: {status: reconstructed}}
    - id: check_one
      operation: reevaluate
      view: one
      expect: {status: refused, diagnostic: {reason: missing-payload, boundary: "pay@0#1", class: arguments}}
    - id: check_two
      operation: reevaluate
      view: two
      expect: {status: refused, diagnostic: {reason: missing-payload, boundary: "look@0#1", class: results}}
    - id: show_reduced
      operation: reconstruct
      view: reduced
      expect: {status: refused, diagnostic: {reason: missing-payload, boundary: root.outputs, class: outputs}}
    - id: show_three
      operation: reconstruct
      view: three
      expect: {status: refused, diagnostic: {reason: missing-payload, boundary: "pay@0#1", class: results}}

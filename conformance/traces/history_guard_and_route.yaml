requirements: [replay.reconstruct, replay.reevaluate]
why: Guards and routes are recorded as facts, and decided again by evaluating.
requires_profiles: [durable-execution, replay]
workfile:
  steps:
    - {id: look, action: lab.look, with: {n: 1}}
    - {id: pay, when: "{{ look.n > 5 }}", action: lab.pay, with: {n: 1}}
    - id: pick
      route:
        on: "{{ 'small' if look.n < 5 else 'large' }}"
        cases:
          small: [{id: size, set: "{{ look.n + 1 }}"}]
          large: [{id: size, set: 0}]
actions: [{step: look, outcome: success, result: {n: 2}}]
expect: {outcome: completed, steps: {look: succeeded, pay: skipped, pick: succeeded, pick.size: succeeded}}
history:
  version: 1
  at: terminal
  expect: {facts: {decisions: {pick: small}}, payloads: {"binding:pick.size": {class: results, value: '3'}}}
  operations:
    - {id: show, operation: reconstruct, expect: {status: reconstructed}}
    - id: check
      operation: reevaluate
      expect:
        status: matched
        evaluations:
          - {boundary: pay.when, value: 'false'}
          - {boundary: pick.size.result, value: '3'}
          - {boundary: pick.result, value: '{"branch":"small","size":3}'}
          - {boundary: root.outputs, value: '{}'}

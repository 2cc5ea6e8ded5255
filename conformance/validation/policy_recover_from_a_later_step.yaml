requirements: [code.document.policy]
why: A recovery goes back, never forward.
needs: resolution
validator_claims: {profiles: [durable-execution]}
workfile:
  steps:
    - {id: a, action: shop.find, with: {order: A1}, on_fail: {recover: {from: b}}}
    - {id: b, set: 1, on_fail: {recover: {from: a, max: 2, on_exhausted: {steps: [{id: c, set: "{{ error.code }}"}], then: fail}}}}
expect: [document.policy]

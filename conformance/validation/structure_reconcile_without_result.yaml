requirements: [code.document.structure, validation.type.replacement]
why: Without a result, a reconciled action would bind null.
needs: resolution
validator_claims: {profiles: [durable-execution]}
workfile:
  steps:
    - {id: pay, action: shop.refund, with: {order: A1, amount: 1}, on_unknown: {reconcile: {happened: true}}}
expect: [document.structure]

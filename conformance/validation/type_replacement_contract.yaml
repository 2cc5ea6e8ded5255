requirements: [code.type.mismatch, validation.type.replacement]
why: The results of a handler and of reconcile do not fit the action's.
needs: resolution
validator_claims: {profiles: [durable-execution]}
workfile:
  steps:
    - {id: a, action: shop.tag, with: {label: x}, catch: [{result: {idd: x}}]}
    - id: b
      action: shop.refund
      with: {order: A1, amount: 1}
      on_unknown: {reconcile: {happened: true, result: "{{ {total: 1} }}"}}
expect: [type.mismatch]
x-errors: 2

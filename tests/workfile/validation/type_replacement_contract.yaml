workfile:
  steps:
    - {id: a, action: shop.tag, with: {label: x}, catch: [{result: {idd: x}}]}
    - id: b
      action: shop.refund
      with: {order: A1, amount: 1}
      on_unknown: {reconcile: {happened: true, result: "{{ {total: 1} }}"}}
expect: [type.mismatch]
x-errors: 2

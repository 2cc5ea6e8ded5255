workfile:
  steps:
    - {id: pay, action: shop.refund, with: {order: A1, amount: 1}, on_unknown: {reconcile: {happened: true}}}
expect: [document.structure]

workfile:
  steps:
    - id: pay
      action: shop.refund
      source: {action: shop.find, with: {order: A1}}
      with: {order: A1, amount: "{{ source.total }}"}
expect: []

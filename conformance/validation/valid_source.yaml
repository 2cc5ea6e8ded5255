requirements: [manifest.result]
why: An action's arguments see the typed result of its source.
capability: wf.action-source
workfile:
  steps:
    - id: pay
      action: shop.refund
      source: {action: shop.find, with: {order: A1}}
      with: {order: A1, amount: "{{ source.total }}"}
expect: []

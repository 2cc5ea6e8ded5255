requirements: [manifest.idempotency]
why: Continuing is valid after reads, idempotent writes and on_unknown fail.
workfile:
  steps:
    - {id: read, action: shop.find, with: {order: A1}, on_fail: continue}
    - {id: keyed, action: shop.tag, with: {label: x}, on_fail: continue}
    - {id: chosen, action: shop.refund, with: {order: A1, amount: 1}, on_fail: continue, on_unknown: fail}
    - {id: vouched, action: shell.run, with: {script: "true", idempotent: true}, on_fail: continue}
    - id: handled
      action: shop.find
      with: {order: A1}
      catch: [{steps: [{id: back, action: shop.refund, with: {order: A1, amount: 1}}]}]
expect: []

workfile:
  steps:
    - {id: a, action: shop.tag, with: {label: x}, connection: absent, undo: {action: shop.tag, with: {label: y}}}
expect: [deployment.connection]
x-warns: [warning.ignored]

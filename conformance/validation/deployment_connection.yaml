requirements: [code.deployment.connection, connection.refused]
why: A step names a connection that does not exist.
needs: resolution
validator_claims: {profiles: [durable-execution]}
workfile:
  steps:
    - {id: a, action: shop.tag, with: {label: x}, connection: absent, undo: {action: shop.tag, with: {label: y}}}
expect: [deployment.connection]
x-warns: [warning.ignored]

requirements: [code.deployment.connection, connection.refused]
why: An empty map of connections gives no default.
needs: resolution
workfile:
  steps: [{id: a, action: desk.ticket, with: {id: T1}}]
connections: {}
expect: [deployment.connection]

requirements: [code.deployment.connection, connection.refused]
why: The named connection is for another connector.
needs: resolution
workfile:
  steps: [{id: a, action: desk.ticket, connection: main, with: {id: T1}}]
connections:
  main: {connector: shop, granted_scopes: [tickets.read], parameters: {}}
expect: [deployment.connection]

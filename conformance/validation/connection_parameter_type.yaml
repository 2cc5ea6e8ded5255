requirements: [code.deployment.connection, connection.parameter, manifest.connection]
why: A parameter has the wrong type.
needs: resolution
workfile:
  steps: [{id: a, action: desk.ticket, with: {id: T1}}]
connections:
  main: {connector: desk, granted_scopes: [tickets.read], parameters: {site: [acme]}}
expect: [deployment.connection]

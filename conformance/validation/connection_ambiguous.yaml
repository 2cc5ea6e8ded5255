requirements: [code.deployment.connection, connection.refused, connection.choice]
why: Two connections fit, and neither is default.
needs: resolution
workfile:
  steps: [{id: a, action: desk.ticket, with: {id: T1}}]
connections:
  one: {connector: desk, granted_scopes: [tickets.read], parameters: {site: acme}}
  two: {connector: desk, granted_scopes: [tickets.read], parameters: {site: apex}}
expect: [deployment.connection]
expect_results: {document: valid, resolved: valid, deployment: unsupported}

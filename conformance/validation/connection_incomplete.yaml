requirements: [code.deployment.connection, connection.refused, manifest.connection]
why: The connection lacks a required parameter.
needs: resolution
workfile:
  steps: [{id: a, action: desk.ticket, with: {id: T1}}]
connections:
  main: {connector: desk, granted_scopes: [tickets.read], parameters: {locale: de}}
expect: [deployment.connection]
expect_results: {resolved: valid, deployment: unsupported}

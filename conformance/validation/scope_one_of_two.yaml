requirements: [code.deployment.scope, connection.scope, validation.results.deployment]
why: An action needs all of its scopes, and a lack spoils only the deployment.
needs: resolution
workfile:
  steps: [{id: a, action: desk.update, with: {id: T1, custom: {team: billing}}}]
connections:
  main: {connector: desk, granted_scopes: [tickets.write], parameters: {site: acme}}
expect: [deployment.scope]
expect_results: {document: valid, resolved: valid, deployment: unsupported}

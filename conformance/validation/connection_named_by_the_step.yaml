requirements: [code.deployment.scope, connection.choice, connection.scope]
why: The step's own connection lacks the scope, though default has it.
needs: resolution
workfile:
  steps: [{id: a, action: desk.ticket, connection: bare, with: {id: T1}}]
connections:
  bare: {connector: desk, granted_scopes: [], parameters: {site: acme}}
  default: {connector: desk, granted_scopes: [tickets.read], parameters: {site: acme}}
expect: [deployment.scope]

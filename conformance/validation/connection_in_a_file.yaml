requirements: [code.deployment.scope, connection.declared, connection.scope]
why: The connection in connections.yaml is found, and lacks the scope.
needs: resolution
workfile:
  steps: [{id: a, action: desk.ticket, connection: main, with: {id: T1}}]
files:
  connections.yaml: "main: {connector: desk, parameters: {site: acme}, credentials: {token: DESK_TOKEN}}"
expect: [deployment.scope]

requirements: [code.deployment.connection, connection.parameter]
why: Only base_url may come from the environment.
needs: resolution
workfile:
  steps: [{id: a, action: desk.ticket, with: {id: T1}}]
connections:
  main: {connector: desk, granted_scopes: [tickets.read], parameters: {site: {env: DESK_SITE}}}
expect: [deployment.connection]

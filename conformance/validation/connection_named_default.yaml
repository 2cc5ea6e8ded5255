requirements: [connection.choice]
why: Of two, default is used, and the other would lack the scope.
workfile:
  steps: [{id: a, action: desk.ticket, with: {id: T1}}]
connections:
  bare: {connector: desk, granted_scopes: [], parameters: {site: acme}}
  default: {connector: desk, granted_scopes: [tickets.read], parameters: {site: acme}}
expect: []
expect_results: {deployment: supported}

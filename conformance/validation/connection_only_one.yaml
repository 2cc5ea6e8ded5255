requirements: [connection.choice, manifest.connection]
why: A connector's only connection is used, and may leave out an optional parameter.
workfile:
  steps: [{id: a, action: desk.ticket, with: {id: T1}}]
connections:
  main: {connector: desk, granted_scopes: [tickets.read], parameters: {site: acme}}
  other: {connector: shop, granted_scopes: [], parameters: {}}
expect: []
expect_results: {deployment: supported}

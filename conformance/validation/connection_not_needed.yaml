requirements: [connection.not_needed]
why: An action without scopes, of a connector without parameters, needs no connection.
workfile:
  steps: [{id: a, action: lab.look}]
connections: {}
expect: []
expect_results: {deployment: supported}

requirements: [connection.test_default]
why: Without connections, default is complete and grants every scope.
workfile:
  steps:
    - {id: a, action: desk.ticket, with: {id: T1}}
    - {id: b, action: desk.update, connection: default, with: {id: T1, custom: {team: billing}}}
expect: []
expect_results: {deployment: supported}

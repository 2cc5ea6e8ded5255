requirements: [code.deployment.scope, connection.scope]
why: An undo needs its scopes too.
needs: resolution
validator_claims: {profiles: [durable-execution]}
workfile:
  steps:
    - id: a
      action: lab.put
      undo: {action: desk.update, with: {id: T1, custom: {team: billing}}}
      on_fail: {recover: {from: this_step}}
connections:
  main: {connector: desk, granted_scopes: [tickets.read], parameters: {site: acme}}
expect: [deployment.scope]

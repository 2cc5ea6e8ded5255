requirements: [code.deployment.connection, connection.not_needed]
why: An action with a scope needs a connection, though its connector has no parameter or credential.
needs: resolution
manifests:
  - {connector: bank, version: 1.0.0, actions: {pay: {effect: write, scopes: [payments]}}}
workfile:
  steps: [{id: a, action: bank.pay}]
connections: {}
expect: [deployment.connection]
expect_results: {resolved: valid, deployment: unsupported}

requirements: [compatibility.allowed]
why: An action gains idempotency, needs fewer scopes and declares its code by a pattern.
workfile: {uses: {bank: {version: ">=0"}}, steps: []}
previous_manifests:
  - connector: bank
    version: 1.0.0
    actions: {pay: {effect: write, scopes: [pay, audit], errors: [bank.closed]}}
manifests:
  - connector: bank
    version: 1.1.0
    actions: {pay: {effect: write, idempotency: keyed, scopes: [pay], errors: [bank.*]}}
expect: []
expect_results: {document: valid, resolved: valid, deployment: supported}

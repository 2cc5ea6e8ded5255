requirements: [code.dependency.invalid, compatibility.action]
why: An action needs a further scope.
needs: resolution
workfile: {uses: {bank: {version: ">=0"}}, steps: []}
previous_manifests:
  - connector: bank
    version: 1.0.0
    actions: {pay: {effect: write, scopes: [pay]}}
manifests:
  - connector: bank
    version: 1.1.0
    actions: {pay: {effect: write, scopes: [pay, audit]}}
expect: [dependency.invalid]
expect_results: {document: valid, resolved: invalid}

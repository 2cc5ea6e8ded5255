requirements: [code.dependency.invalid, compatibility.action]
why: An action no longer declares a code.
needs: resolution
workfile: {uses: {bank: {version: ">=0"}}, steps: []}
previous_manifests:
  - connector: bank
    version: 1.0.0
    actions: {pay: {effect: write, errors: [bank.declined, bank.closed]}}
manifests:
  - connector: bank
    version: 1.1.0
    actions: {pay: {effect: write, errors: [bank.closed]}}
expect: [dependency.invalid]
expect_results: {document: valid, resolved: invalid}

requirements: [code.dependency.invalid, compatibility.action]
why: A read is now a write.
needs: resolution
workfile: {uses: {bank: {version: ">=0"}}, steps: []}
previous_manifests:
  - connector: bank
    version: 1.0.0
    actions: {pay: {effect: read}}
manifests:
  - connector: bank
    version: 1.1.0
    actions: {pay: {effect: write, idempotency: inherent}}
expect: [dependency.invalid]
expect_results: {document: valid, resolved: invalid}

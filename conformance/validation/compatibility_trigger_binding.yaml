requirements: [code.dependency.invalid, compatibility.manifest]
why: A trigger has another binding.
needs: resolution
workfile: {uses: {bank: {version: ">=0"}}, steps: []}
previous_manifests:
  - connector: bank
    version: 1.0.0
    triggers: {paid: {binding: payment}}
manifests:
  - connector: bank
    version: 1.1.0
    triggers: {paid: {binding: receipt}}
expect: [dependency.invalid]
expect_results: {document: valid, resolved: invalid}

requirements: [code.dependency.invalid, compatibility.order]
why: The previous version is the higher one.
needs: resolution
workfile: {uses: {bank: {version: ">=0"}}, steps: []}
previous_manifests:
  - connector: bank
    version: 1.2.0
    actions: {pay: {effect: write}}
manifests:
  - connector: bank
    version: 1.1.0
    actions: {pay: {effect: write}}
expect: [dependency.invalid]
expect_results: {document: valid, resolved: invalid}

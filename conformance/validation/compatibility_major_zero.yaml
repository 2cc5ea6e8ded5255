requirements: [code.dependency.invalid, compatibility.same_major]
why: Major version 0 is no exception.
needs: resolution
workfile: {uses: {bank: {version: ">=0"}}, steps: []}
previous_manifests:
  - connector: bank
    version: 0.1.0
    actions: {pay: {effect: write}}
manifests:
  - connector: bank
    version: 0.2.0
expect: [dependency.invalid]
expect_results: {document: valid, resolved: invalid}

requirements: [code.dependency.invalid, compatibility.results]
why: A payload has another type.
needs: resolution
workfile: {uses: {bank: {version: ">=0"}}, steps: []}
previous_manifests:
  - connector: bank
    version: 1.0.0
    triggers: {paid: {payload: int}}
manifests:
  - connector: bank
    version: 1.1.0
    triggers: {paid: {payload: string}}
expect: [dependency.invalid]
expect_results: {document: valid, resolved: invalid}

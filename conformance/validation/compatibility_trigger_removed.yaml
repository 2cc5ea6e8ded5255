requirements: [code.dependency.invalid, compatibility.manifest]
why: A trigger is gone.
needs: resolution
workfile: {uses: {bank: {version: ">=0"}}, steps: []}
previous_manifests:
  - connector: bank
    version: 1.0.0
    triggers: {paid: {payload: int}}
manifests:
  - connector: bank
    version: 1.1.0
expect: [dependency.invalid]
expect_results: {document: valid, resolved: invalid}

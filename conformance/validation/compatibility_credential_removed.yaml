requirements: [code.dependency.invalid, compatibility.manifest]
why: A credential is gone.
needs: resolution
workfile: {uses: {bank: {version: ">=0"}}, steps: []}
previous_manifests:
  - connector: bank
    version: 1.0.0
    connection: {credentials: [token]}
manifests:
  - connector: bank
    version: 1.1.0
expect: [dependency.invalid]
expect_results: {document: valid, resolved: invalid}

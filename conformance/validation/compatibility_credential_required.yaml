requirements: [code.dependency.invalid, compatibility.manifest]
why: An optional credential is now required.
needs: resolution
workfile: {uses: {bank: {version: ">=0"}}, steps: []}
previous_manifests:
  - connector: bank
    version: 1.0.0
    connection: {credentials: {token: {optional: true}}}
manifests:
  - connector: bank
    version: 1.1.0
    connection: {credentials: [token]}
expect: [dependency.invalid]
expect_results: {document: valid, resolved: invalid}

requirements: [code.dependency.invalid, compatibility.arguments]
why: A connection has a new required parameter.
needs: resolution
workfile: {uses: {bank: {version: ">=0"}}, steps: []}
previous_manifests:
  - connector: bank
    version: 1.0.0
manifests:
  - connector: bank
    version: 1.1.0
    connection: {parameters: {site: string}}
expect: [dependency.invalid]
expect_results: {document: valid, resolved: invalid}

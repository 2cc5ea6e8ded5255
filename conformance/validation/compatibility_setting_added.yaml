requirements: [code.dependency.invalid, compatibility.arguments]
why: A trigger has a new required setting.
needs: resolution
workfile: {uses: {bank: {version: ">=0"}}, steps: []}
previous_manifests:
  - connector: bank
    version: 1.0.0
    triggers: {paid: {settings: {}}}
manifests:
  - connector: bank
    version: 1.1.0
    triggers: {paid: {settings: {account: string}}}
expect: [dependency.invalid]
expect_results: {document: valid, resolved: invalid}

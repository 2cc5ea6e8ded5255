requirements: [compatibility.allowed]
why: A new major version may lose an action.
workfile: {uses: {bank: {version: ">=0"}}, steps: []}
previous_manifests:
  - connector: bank
    version: 1.0.0
    actions: {pay: {effect: write}}
manifests:
  - connector: bank
    version: 2.0.0
expect: []
expect_results: {document: valid, resolved: valid, deployment: supported}

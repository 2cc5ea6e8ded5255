requirements: [compatibility.allowed]
why: An action, a trigger and an optional credential are new.
workfile: {uses: {bank: {version: ">=0"}}, steps: []}
previous_manifests:
  - connector: bank
    version: 1.0.0
manifests:
  - connector: bank
    version: 1.1.0
    actions: {pay: {effect: write}}
    triggers: {paid: {payload: int}}
    connection: {credentials: {token: {optional: true}}}
expect: []
expect_results: {document: valid, resolved: valid, deployment: supported}

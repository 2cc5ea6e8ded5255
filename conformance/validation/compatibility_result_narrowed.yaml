requirements: [compatibility.allowed]
why: A result has a new field, and another is never null now.
workfile: {uses: {bank: {version: ">=0"}}, steps: []}
previous_manifests:
  - connector: bank
    version: 1.0.0
    actions: {pay: {effect: write, result: {fields: {id: {type: string, nullable: true}}}}}
manifests:
  - connector: bank
    version: 1.1.0
    actions: {pay: {effect: write, result: {fields: {id: string, n: int}}}}
expect: []
expect_results: {document: valid, resolved: valid, deployment: supported}

requirements: [compatibility.allowed]
why: Arguments take more, and a new one is optional.
workfile: {uses: {bank: {version: ">=0"}}, steps: []}
previous_manifests:
  - connector: bank
    version: 1.0.0
    actions: {pay: {effect: write, arguments: {n: int, via: {enum: [card]}}}}
manifests:
  - connector: bank
    version: 1.1.0
    actions: {pay: {effect: write, arguments: {n: float, via: {enum: [card, wire]}, memo: {type: string, nullable: true}}}}
expect: []
expect_results: {document: valid, resolved: valid, deployment: supported}

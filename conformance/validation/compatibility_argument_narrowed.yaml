requirements: [code.dependency.invalid, compatibility.arguments]
why: An argument's enum has lost a value.
needs: resolution
workfile: {uses: {bank: {version: ">=0"}}, steps: []}
previous_manifests:
  - connector: bank
    version: 1.0.0
    actions: {pay: {effect: write, arguments: {via: {enum: [card, wire]}}}}
manifests:
  - connector: bank
    version: 1.1.0
    actions: {pay: {effect: write, arguments: {via: {enum: [card]}}}}
expect: [dependency.invalid]
expect_results: {document: valid, resolved: invalid}

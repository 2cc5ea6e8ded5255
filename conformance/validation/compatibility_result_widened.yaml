requirements: [code.dependency.invalid, compatibility.results]
why: A result's enum has a further value.
needs: resolution
workfile: {uses: {bank: {version: ">=0"}}, steps: []}
previous_manifests:
  - connector: bank
    version: 1.0.0
    actions: {pay: {effect: write, result: {fields: {via: {enum: [card]}}}}}
manifests:
  - connector: bank
    version: 1.1.0
    actions: {pay: {effect: write, result: {fields: {via: {enum: [card, wire]}}}}}
expect: [dependency.invalid]
expect_results: {document: valid, resolved: invalid}

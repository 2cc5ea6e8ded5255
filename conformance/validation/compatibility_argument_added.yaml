requirements: [code.dependency.invalid, compatibility.arguments]
why: A new argument is required.
needs: resolution
workfile: {uses: {bank: {version: ">=0"}}, steps: []}
previous_manifests:
  - connector: bank
    version: 1.0.0
    actions: {pay: {effect: write, arguments: {n: int}}}
manifests:
  - connector: bank
    version: 1.1.0
    actions: {pay: {effect: write, arguments: {n: int, memo: string}}}
expect: [dependency.invalid]
expect_results: {document: valid, resolved: invalid}

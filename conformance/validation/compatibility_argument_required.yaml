requirements: [code.dependency.invalid, compatibility.arguments]
why: An optional argument is now required.
needs: resolution
workfile: {uses: {bank: {version: ">=0"}}, steps: []}
previous_manifests:
  - connector: bank
    version: 1.0.0
    actions: {pay: {effect: write, arguments: {n: {type: int, nullable: true}}}}
manifests:
  - connector: bank
    version: 1.1.0
    actions: {pay: {effect: write, arguments: {n: int}}}
expect: [dependency.invalid]
expect_results: {document: valid, resolved: invalid}

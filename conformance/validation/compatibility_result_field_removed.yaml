requirements: [code.dependency.invalid, compatibility.results]
why: A field of a result is gone.
needs: resolution
workfile: {uses: {bank: {version: ">=0"}}, steps: []}
previous_manifests:
  - connector: bank
    version: 1.0.0
    actions: {pay: {effect: write, result: {fields: {id: string, n: int}}}}
manifests:
  - connector: bank
    version: 1.1.0
    actions: {pay: {effect: write, result: {fields: {id: string}}}}
expect: [dependency.invalid]
expect_results: {document: valid, resolved: invalid}

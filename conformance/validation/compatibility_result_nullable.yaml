requirements: [code.dependency.invalid, compatibility.results]
why: A field of a result may now be null.
needs: resolution
workfile: {uses: {bank: {version: ">=0"}}, steps: []}
previous_manifests:
  - connector: bank
    version: 1.0.0
    actions: {pay: {effect: write, result: {fields: {id: string}}}}
manifests:
  - connector: bank
    version: 1.1.0
    actions: {pay: {effect: write, result: {fields: {id: {type: string, nullable: true}}}}}
expect: [dependency.invalid]
expect_results: {document: valid, resolved: invalid}

requirements: [code.dependency.invalid, compatibility.results]
why: A field of a trigger's payload may now be null.
needs: resolution
workfile: {uses: {bank: {version: ">=0"}}, steps: []}
previous_manifests:
  - connector: bank
    version: 1.0.0
    triggers: {paid: {payload: {fields: {id: string}}}}
manifests:
  - connector: bank
    version: 1.1.0
    triggers: {paid: {payload: {fields: {id: {type: string, nullable: true}}}}}
expect: [dependency.invalid]
expect_results: {document: valid, resolved: invalid}

requirements: [code.dependency.invalid, compatibility.region]
why: A region has another name.
needs: resolution
workfile: {uses: {bank: {version: ">=0"}}, steps: []}
previous_manifests:
  - connector: bank
    version: 1.0.0
    actions: {pay: {effect: write, result: {fields: {more: {type: map, region: custom}}}}}
manifests:
  - connector: bank
    version: 1.1.0
    actions: {pay: {effect: write, result: {fields: {more: {type: map, region: extra}}}}}
expect: [dependency.invalid]
expect_results: {document: valid, resolved: invalid}

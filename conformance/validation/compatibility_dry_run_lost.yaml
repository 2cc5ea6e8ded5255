requirements: [code.dependency.invalid, compatibility.action]
why: A write no longer takes part in dry runs.
needs: resolution
workfile: {uses: {bank: {version: ">=0"}}, steps: []}
previous_manifests:
  - connector: bank
    version: 1.0.0
    actions: {pay: {effect: write, dry_run: true}}
manifests:
  - connector: bank
    version: 1.1.0
    actions: {pay: {effect: write}}
expect: [dependency.invalid]
expect_results: {document: valid, resolved: invalid}

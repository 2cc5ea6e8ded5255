requirements: [code.dependency.invalid, catalog.selected, manifest.invalid]
why: Selection does not spare the check of the manifest.
needs: resolution
workfile:
  steps: [{id: a, action: bank.look}]
manifests: [{connector: bank, version: 1.0.0, actions: {look: {effect: peek}}}]
resolution: [{kind: connector, namespace: bank, outcome: selected, version: 1.0.0}]
expect: [dependency.invalid]
expect_results: {resolved: invalid}

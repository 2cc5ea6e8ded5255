requirements: [code.dependency.invalid, manifest.samples]
why: A sample has an unknown argument.
needs: resolution
workfile:
  steps: [{id: a, action: bank.look}]
manifests:
  - {connector: bank, version: 1.0.0, actions: {look: {effect: read, sample: {arguments: {n: 1}}}}}
expect: [dependency.invalid]
expect_results: {document: valid, resolved: invalid}

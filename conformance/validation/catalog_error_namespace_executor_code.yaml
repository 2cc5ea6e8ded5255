requirements: [code.dependency.invalid, manifest.reserved]
why: An action declares a code that the engine gives it.
needs: resolution
workfile:
  steps: [{id: a, action: bank.look}]
manifests:
  - {connector: bank, version: 1.0.0, actions: {look: {effect: read, errors: [flow.timeout]}}}
expect: [dependency.invalid]

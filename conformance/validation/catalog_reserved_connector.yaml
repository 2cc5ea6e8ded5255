requirements: [code.dependency.invalid, manifest.reserved]
why: A connector has one of the engine's namespaces.
needs: resolution
workfile:
  steps: [{id: a, action: flow.look}]
manifests: [{connector: flow, version: 1.0.0, actions: {look: {effect: read}}}]
expect: [dependency.invalid]

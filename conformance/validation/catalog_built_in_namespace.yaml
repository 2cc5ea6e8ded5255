requirements: [code.dependency.conflict, catalog.owner_conflict]
why: A manifest takes a built-in namespace.
needs: resolution
workfile:
  steps: [{id: a, action: time.now}]
manifests: [{connector: time, version: 1.0.0, actions: {now: {effect: read}}}]
expect: [dependency.conflict]

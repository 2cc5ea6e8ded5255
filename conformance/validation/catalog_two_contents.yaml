requirements: [code.dependency.conflict, catalog.identity_conflict]
why: A manifest has the version of the suite's, and other content.
needs: resolution
workfile:
  steps: [{id: a, action: lab.look}]
manifests: [{connector: lab, version: 1.0.0, actions: {look: {effect: read}}}]
expect: [dependency.conflict]
expect_results: {resolved: invalid}

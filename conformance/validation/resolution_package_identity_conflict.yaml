requirements: [code.dependency.conflict, catalog.identity_conflict]
why: One version of the package has two contents.
needs: resolution
workfile:
  steps: [{id: a, set: "{{ 5 | units.cents }}"}]
resolution:
  - kind: filter-package
    namespace: units
    outcome: identity_conflict
expect: [dependency.conflict]
expect_results: {document: valid, resolved: invalid, deployment: incomplete}

requirements: [code.dependency.conflict, catalog.owner_conflict]
why: The namespace of the package has two owners.
needs: resolution
workfile:
  steps: [{id: a, set: "{{ 5 | units.cents }}"}]
resolution:
  - kind: filter-package
    namespace: units
    outcome: owner_conflict
expect: [dependency.conflict]
expect_results: {document: valid, resolved: invalid, deployment: incomplete}

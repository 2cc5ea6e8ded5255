requirements: [code.dependency.no_owner, catalog.no_owner]
why: The record replaces the suite's package, so nothing owns the namespace.
needs: resolution
workfile:
  steps: [{id: a, set: "{{ 5 | units.cents }}"}]
resolution:
  - kind: filter-package
    namespace: units
    outcome: no_owner
expect: [dependency.no_owner]
expect_results: {document: valid, resolved: invalid, deployment: incomplete}

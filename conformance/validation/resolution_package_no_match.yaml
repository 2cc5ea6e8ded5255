requirements: [code.dependency.no_match, catalog.no_match]
why: No version of the package meets the constraints.
needs: resolution
workfile:
  steps: [{id: a, set: "{{ 5 | units.cents }}"}]
resolution:
  - kind: filter-package
    namespace: units
    outcome: no_match
expect: [dependency.no_match]
expect_results: {document: valid, resolved: invalid, deployment: incomplete}

requirements: [catalog.selected]
why: The suite's package is selected by its version.
workfile:
  steps: [{id: a, set: "{{ 5 | units.cents }}"}]
resolution:
  - kind: filter-package
    namespace: units
    outcome: selected
    version: 1.2.0
expect: []
expect_results: {document: valid, resolved: valid, deployment: supported}

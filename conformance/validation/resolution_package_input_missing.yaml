requirements: [catalog.input_missing, validation.results.incomplete]
why: Without input for the package, its unknown member is no error, and nothing is valid as resolved.
workfile:
  steps: [{id: a, set: "{{ 5 | units.pence }}"}]
resolution:
  - kind: filter-package
    namespace: units
    outcome: input_missing
expect: []
expect_results: {document: valid, resolved: incomplete, deployment: incomplete}

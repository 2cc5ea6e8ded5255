requirements: [catalog.selected, catalog.pin]
why: The selected package has the expected digest.
workfile:
  steps: [{id: a, set: "{{ 5 | units.cents }}"}]
resolution:
  - kind: filter-package
    namespace: units
    outcome: selected
    version: 1.2.0
    digest: sha256:c55afaf30421bed26e290a6988c01e3bc332606eef7e34ca382578169eb75e93
expect: []
expect_results: {document: valid, resolved: valid, deployment: supported}

requirements: [code.deployment.dependency, catalog.version_conflict, validation.results.known_lack]
why: The package is required in versions that exclude each other, so its members go unjudged.
needs: resolution
workfile:
  steps: [{id: a, set: "{{ 5 | units.pence }}"}]
resolution:
  - kind: filter-package
    namespace: units
    outcome: version_conflict
expect: [deployment.dependency]
expect_results: {document: valid, resolved: incomplete, deployment: unsupported}

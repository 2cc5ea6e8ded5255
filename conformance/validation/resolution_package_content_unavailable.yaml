requirements: [code.deployment.dependency, catalog.content_unavailable, validation.results.known_lack]
why: The record withholds the suite's package, so its members go unjudged.
needs: resolution
workfile:
  steps: [{id: a, set: "{{ 5 | units.pence }}"}]
resolution:
  - kind: filter-package
    namespace: units
    outcome: content_unavailable
    version: 1.2.0
    digest: sha256:c55afaf30421bed26e290a6988c01e3bc332606eef7e34ca382578169eb75e93
expect: [deployment.dependency]
expect_results: {document: valid, resolved: incomplete, deployment: unsupported}

requirements: [code.deployment.dependency, catalog.content_unavailable, catalog.pin]
why: The selected package has another digest, so its members go unjudged.
needs: resolution
workfile:
  steps: [{id: a, set: "{{ 5 | units.pence }}"}]
resolution:
  - kind: filter-package
    namespace: units
    outcome: selected
    version: 1.2.0
    digest: sha256:c0c33db0c1b62c1165fefd17c0f64eb5c2cd08c18f6cba9e0c822a4eb199333d
expect: [deployment.dependency]
expect_results: {document: valid, resolved: incomplete, deployment: unsupported}

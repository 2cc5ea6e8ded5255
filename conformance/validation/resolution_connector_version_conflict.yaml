requirements: [code.deployment.dependency, catalog.version_conflict, validation.results.known_lack]
why: The connector is required in versions that exclude each other, so its members go unjudged.
needs: resolution
workfile:
  steps: [{id: a, action: lab.peek}]
resolution:
  - kind: connector
    namespace: lab
    outcome: version_conflict
expect: [deployment.dependency]
expect_results: {document: valid, resolved: incomplete, deployment: unsupported}

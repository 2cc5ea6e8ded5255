requirements: [code.deployment.dependency, catalog.content_unavailable, validation.results.known_lack]
why: The record withholds the suite's connector, so its members go unjudged.
needs: resolution
workfile:
  steps: [{id: a, action: lab.peek}]
resolution:
  - kind: connector
    namespace: lab
    outcome: content_unavailable
    version: 1.0.0
    digest: sha256:44b09cd305aeae1e54dc4ae3f20b621498f1b252b5b3251262575daf645621c8
expect: [deployment.dependency]
expect_results: {document: valid, resolved: incomplete, deployment: unsupported}

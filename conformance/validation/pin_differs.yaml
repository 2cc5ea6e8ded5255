requirements: [code.deployment.dependency, catalog.pin, catalog.content_unavailable]
why: A manifest with another digest is not used, so the unknown action goes unjudged.
needs: resolution
workfile:
  uses:
    bank: {digest: "sha256:c0c33db0c1b62c1165fefd17c0f64eb5c2cd08c18f6cba9e0c822a4eb199333d"}
  steps: [{id: a, action: bank.look}]
manifests: [{connector: bank, version: 1.0.0, actions: {peek: {effect: read}}}]
expect: [deployment.dependency]
expect_results: {document: valid, resolved: incomplete, deployment: unsupported}

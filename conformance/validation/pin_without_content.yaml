requirements: [code.deployment.dependency, catalog.content_unavailable, catalog.unused]
why: A pinned manifest that is absent is unavailable, and not without an owner.
needs: resolution
workfile:
  uses:
    bank: {digest: "sha256:c0c33db0c1b62c1165fefd17c0f64eb5c2cd08c18f6cba9e0c822a4eb199333d"}
  steps: []
expect: [deployment.dependency]
expect_results: {document: valid, resolved: incomplete, deployment: unsupported}

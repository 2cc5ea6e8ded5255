requirements:
  - code.action.unknown
  - code.deployment.capability
  - validation.results.level
  - validation.results.known_lack
why: Each error decides the result of its own level.
needs: resolution
workfile:
  steps: [{id: a, action: lab.lock}, {id: b, wait_for: {event: paid}}]
capabilities: []
expect: [action.unknown, deployment.capability]
expect_results: {document: valid, resolved: invalid, deployment: unsupported}

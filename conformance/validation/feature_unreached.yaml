requirements: [code.deployment.capability, validation.feature.unreached]
why: A step in a handler needs its feature, though its condition is false.
needs: resolution
workfile:
  steps:
    - {id: a, action: lab.look, catch: [{steps: [{id: b, when: false, wait_for: {event: paid}}]}]}
capabilities: []
expect: [deployment.capability]
expect_results: {resolved: valid, deployment: unsupported}

requirements:
  - code.deployment.capability
  - validation.results.incomplete
  - validation.results.known_lack
  - catalog.input_missing
  - validation.feature.wait_for
why: A lack is known, though a namespace could not be judged.
needs: resolution
workfile:
  steps: [{id: a, action: lab.look}, {id: b, wait_for: {event: paid}}]
resolution: [{kind: connector, namespace: lab, outcome: input_missing}]
capabilities: [wf.composition]
expect: [deployment.capability]
expect_results: {document: valid, resolved: incomplete, deployment: unsupported}

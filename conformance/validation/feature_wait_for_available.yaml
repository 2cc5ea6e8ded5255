requirements: [validation.feature.wait_for, validation.feature.core]
why: A wait_for needs wf.wait_for and nothing else.
workfile:
  steps: [{id: a, wait_for: {event: paid}}]
capabilities: [wf.wait_for]
profiles: []
expect: []
expect_results: {document: valid, resolved: valid, deployment: supported}

requirements: [validation.feature.trigger, validation.feature.core]
why: A connector's trigger needs wf.trigger and nothing else.
workfile:
  triggers: [{on: desk.opened, with: {queue: billing}}]
  steps: []
capabilities: [wf.trigger]
profiles: []
expect: []
expect_results: {document: valid, resolved: valid, deployment: supported}

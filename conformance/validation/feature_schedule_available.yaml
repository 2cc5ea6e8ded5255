requirements: [validation.feature.schedule, validation.feature.core]
why: A schedule needs wf.schedule and nothing else.
workfile:
  triggers: [{on: time.schedule, with: {cron: "0 2 * * *"}}]
  steps: []
capabilities: [wf.schedule]
profiles: []
expect: []
expect_results: {document: valid, resolved: valid, deployment: supported}

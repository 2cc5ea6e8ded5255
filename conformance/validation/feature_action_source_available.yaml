requirements: [validation.feature.action_source, validation.feature.core]
why: A source needs wf.action-source and nothing else.
workfile:
  steps: [{id: a, action: lab.pay, source: {action: lab.look}, with: {n: "{{ source.n }}"}}]
capabilities: [wf.action-source]
profiles: []
expect: []
expect_results: {document: valid, resolved: valid, deployment: supported}

requirements: [validation.feature.composition, validation.feature.core]
why: A call needs wf.composition and nothing else.
workfile:
  steps: [{id: a, call: child.yaml}]
files: {child.yaml: "steps: []"}
capabilities: [wf.composition]
profiles: []
expect: []
expect_results: {document: valid, resolved: valid, deployment: supported}

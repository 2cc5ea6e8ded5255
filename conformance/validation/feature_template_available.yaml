requirements: [validation.feature.template, validation.feature.core]
why: A template needs wf.template and nothing else.
workfile:
  steps: [{id: a, template: letter.txt}]
files: {letter.txt: Hello}
capabilities: [wf.template]
profiles: []
expect: []
expect_results: {document: valid, resolved: valid, deployment: supported}

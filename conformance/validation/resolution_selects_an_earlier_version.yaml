requirements: [catalog.selected]
why: The stated version is taken, though a higher one is supplied.
workfile:
  steps: [{id: a, action: lab.look}]
manifests: [{connector: lab, version: 2.0.0}]
resolution: [{kind: connector, namespace: lab, outcome: selected, version: 1.0.0}]
expect: []
expect_results: {resolved: valid, deployment: supported}

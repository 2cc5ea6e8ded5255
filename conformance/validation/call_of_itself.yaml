requirements: [code.call.cycle]
why: A file calls itself.
needs: resolution
capability: wf.composition
workfile:
  steps: [{id: a, call: main.yaml}]
expect: [call.cycle]
expect_results: {document: valid, resolved: invalid}

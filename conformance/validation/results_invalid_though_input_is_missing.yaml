requirements: [code.action.arguments, validation.results.incomplete, validation.results.level]
why: A known error decides, though another namespace could not be judged.
needs: resolution
workfile:
  steps: [{id: a, action: lab.look}, {id: b, action: shop.find}]
resolution: [{kind: connector, namespace: lab, outcome: input_missing}]
expect: [action.arguments]
expect_results: {document: valid, resolved: invalid, deployment: incomplete}

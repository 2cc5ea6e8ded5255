workfile:
  steps: [{id: a, action: shop.find, with: {order: A1}, on_fail: {recover: {from: this_step, max: 2}}}]
expect: [deployment.capability]
expect_results: {document: valid, resolved: valid, deployment: unsupported}

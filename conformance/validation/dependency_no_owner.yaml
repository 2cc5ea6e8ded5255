requirements: [code.dependency.no_owner, catalog.no_owner]
why: A namespace that nothing supplies has no owner, which is not missing input.
needs: resolution
workfile:
  steps: [{id: a, action: bank.pay}]
expect: [dependency.no_owner]
expect_results: {document: valid, resolved: invalid}

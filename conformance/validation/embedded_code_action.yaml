requirements: [code.dependency.no_owner, catalog.no_owner]
why: The namespace wf is reserved and nothing owns it, so there is no action wf.run.
needs: resolution
workfile:
  steps: [{id: a, action: wf.run, with: {code: "return 1"}}]
expect: [dependency.no_owner]
expect_results: {resolved: invalid}

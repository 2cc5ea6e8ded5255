requirements: [code.action.unknown, package.use]
why: The package has no such filter.
needs: resolution
workfile:
  steps: [{id: a, set: "{{ 5 | units.pence }}"}]
expect: [action.unknown]
expect_results: {document: valid, resolved: invalid}

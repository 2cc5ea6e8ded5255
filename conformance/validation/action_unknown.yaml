requirements: [code.action.unknown, validation.results.resolved, validation.results.level]
why: The connector has no such action, and the uses of its result go unreported.
needs: resolution
workfile:
  steps:
    - {id: a, action: shop.fnid, with: {order: A1}}
    - {id: b, set: "{{ a.total + 1 }}"}
expect: [action.unknown]
expect_results: {document: valid, resolved: invalid}
x-says: [find]

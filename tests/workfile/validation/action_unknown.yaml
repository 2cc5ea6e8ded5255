workfile:
  steps:
    - {id: a, action: shop.fnid, with: {order: A1}}
    - {id: b, set: "{{ a.total + 1 }}"}
expect: [action.unknown]
expect_results: {document: valid, resolved: invalid}
x-says: [find]

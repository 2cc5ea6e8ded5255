requirements: [code.action.arguments, manifest.arguments, validation.results.resolved]
why: Arguments that are unknown, missing or of the wrong type spoil only the resolved result.
needs: resolution
validator_claims: {profiles: [durable-execution]}
workfile:
  steps:
    - {id: a, action: shop.find, with: {ordr: A1}}
    - {id: b, action: shop.find}
    - {id: c, action: shop.refund, with: {order: "{{ a.total }}", amount: lots, reason: lsot}}
    - {id: d, action: shop.tag, with: {label: x}, undo: {action: shop.tag, with: {label: "{{ d }}"}}}
expect: [action.arguments]
expect_results: {document: valid, resolved: invalid}
x-errors: 6
x-says: [did you mean order, did you mean lost]
x-warns: [warning.ignored]

requirements: [validation.results.warnings]
why: A code that the step never fails with is no error.
workfile:
  steps:
    - {id: a, action: shop.tag, with: {label: x}, retry: {attempts: 2, on: [shop.lokced, shop.*]}}
    - {id: b, repeat: {max: 1, steps: []}, catch: [{codes: [flow.timout, any.other]}]}
expect: []
expect_results: {document: valid, resolved: valid, deployment: supported}
x-warns: [warning.unknown_code]
x-says: [did you mean shop.locked, did you mean flow.timeout]

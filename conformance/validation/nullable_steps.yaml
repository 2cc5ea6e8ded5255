requirements: [code.type.nullable, validation.null.when, validation.null.continue, validation.null.handler]
why: Steps that may be skipped, continued from or handled without a result.
needs: resolution
workfile:
  inputs: {go: bool, other: bool}
  steps:
    - {id: a, when: "{{ inputs.go }}", action: shop.find, with: {order: A1}}
    - {id: b, action: shop.find, with: {order: A1}, on_fail: continue}
    - {id: c, action: shop.find, with: {order: A1}, catch: [{steps: []}]}
    - {id: d, when: "{{ inputs.go or inputs.other }}", set: "{{ a.lines[0].sku }} {{ b.total }} {{ c.total }}"}
expect: [type.nullable]
x-errors: 3
x-says: ["`when` is false", "on_fail: continue", has no result]

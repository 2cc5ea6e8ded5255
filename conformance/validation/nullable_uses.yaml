requirements:
  - code.type.nullable
  - validation.null.refused
  - validation.null.declared
  - validation.null.route_on
why: A nullable input in text, arithmetic, an ordering, an argument and a route.
needs: resolution
workfile:
  inputs: {n: {type: int, nullable: true}}
  steps:
    - {id: a, set: ["n is {{ inputs.n }}", "{{ inputs.n + 1 }}", "{{ inputs.n > 1 }}", "{{ inputs.n | abs }}"]}
    - {id: b, action: shop.refund, with: {order: A1, amount: "{{ inputs.n }}"}}
    - {id: c, route: {on: "{{ inputs.n }}", cases: {1: []}}}
    - {id: d, set: "{{ inputs.n != null or inputs.n > 1 }}"}
expect: [type.nullable]
x-errors: 7

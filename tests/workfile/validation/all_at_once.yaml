workfile:
  steps:
    - {id: a, action: shop.find, with: {order: [A1]}, retries: 3}
    - {id: b, set: "{{ a.totl }} {{ c }} {{ a.refund.id }} {{ 1 + 'x' }}"}
    - {id: c, set: "{{ ) }}"}
expect:
  - action.arguments
  - document.unknown_key
  - expression.syntax
  - reference.member
  - reference.scope
  - type.mismatch
  - type.nullable

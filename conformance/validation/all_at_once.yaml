requirements:
  - code.action.arguments
  - code.document.unknown_key
  - code.expression.syntax
  - code.reference.member
  - code.reference.scope
  - code.type.mismatch
  - code.type.nullable
  - validation.together
why: Seven kinds of mistake in one file are all reported.
needs: resolution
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

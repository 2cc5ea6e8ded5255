requirements: [validation.type.default]
why: An undeclared member may be read under default.
workfile:
  steps:
    - {id: look, action: shop.find, with: {order: A1}}
  outputs: {coupon: "{{ look.coupon.code | default('none') }}"}
expect: []

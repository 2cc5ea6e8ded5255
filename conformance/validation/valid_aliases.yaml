requirements: [validation.syntax.aliases]
why: A merged mapping gives an action a required argument.
workfile: |
  x-order: &order {order: A1}
  steps:
    - {id: a, action: shop.find, with: *order}
    - {id: b, action: shop.refund, with: {<<: *order, amount: "{{ a.total }}"}}
expect: []

requirements: [validation.narrowing.until]
why: What until tested holds after the repeat.
workfile:
  steps:
    - id: poll
      repeat:
        steps: [{id: look, action: shop.find, with: {order: A1}}]
        until: "{{ look.refund != null }}"
        max: 10
        interval: 5s
  outputs: {told: "refund {{ poll.look.refund.id }}"}
expect: []

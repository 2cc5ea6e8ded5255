requirements: [validation.null.event, validation.null.removed]
why: An event that may be null is read under default, and one that may not directly.
capability: wf.wait_for
workfile: |
  steps:
    - id: reply
      wait_for:
        event: order.paid
        schema: {fields: {order: string, amount: int}}
        match: {order: 007}
        steps: [{id: ask, action: shop.tag, with: {label: asked}}]
      on_timeout: continue
      timeout: 1d
    - {id: amount, wait_for: {event: order.paid, schema: {fields: {amount: int}}, result: "{{ event.amount }}"}}
  outputs: {sum: "{{ amount + (reply.event.amount | default(0)) }} {{ reply.ask.id }}"}
expect: []

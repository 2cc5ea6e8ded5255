# With SHOP_TOKEN set to any text, start shop.py, and set SHOP_URL to what it prints. Then:
#   perdure start refund.yaml --props-order A1
name: refund
inputs:
  order: {type: string, description: The order to refund in full.}

connections:
  shop:
    connector: shop
    granted_scopes: [orders.read, refunds.write]
    parameters: {base_url: {env: SHOP_URL}}
    credentials: {token: SHOP_TOKEN}

steps:
  - id: order
    action: shop.order
    with: {id: "{{ inputs.order }}"}
    retry: {attempts: 3, delay: 200ms, backoff: 2}

  - id: nothing_to_do
    when: "{{ order.refunds | length > 0 }}"
    stop:
      reason: The order has been refunded before.
      result: {refund: "{{ order.refunds[0].id }}", cents: 0}

  - id: approval
    when: "{{ order.cents > 10000 }}"
    wait_for: {event: refund.approved, match: {order: "{{ inputs.order }}"}}
    timeout: 2d

  - id: pay
    action: shop.refund
    with: {order: "{{ inputs.order }}", cents: "{{ order.cents }}"}
    retry: {attempts: 2, on: [http.transport]}
    # The shop takes no idempotency key. If its answer is lost, ask it before paying again.
    on_unknown:
      reconcile:
        steps:
          - {id: now, action: shop.order, with: {id: "{{ inputs.order }}"}, retry: 3}
        happened: "{{ now.refunds | length > 0 }}"
        result: "{{ now.refunds[0] }}"

outputs:
  refund: "{{ pay.id }}"
  cents: "{{ pay.cents }}"

connector: shop
version: 1.0.0
description: The service of shop.py.
scopes: [orders.read, refunds.write]
errors: [shop.no_order]
connection:
  parameters: {base_url: string}
  credentials: [token]
http:
  auth: {bearer: token}
  errors: {404: shop.no_order}

x-refund: &refund
  type: map
  fields: {id: string, cents: int}

actions:
  order:
    effect: read
    scopes: [orders.read]
    arguments: {id: string}
    result:
      type: map
      fields: {cents: int, refunds: {type: list, items: *refund}}
    http:
      path: /orders/{{ args.id }}

  refund:
    effect: write
    idempotency: none
    scopes: [refunds.write]
    arguments: {order: string, cents: int}
    result: *refund
    http:
      path: /orders/{{ args.order }}/refunds

connector: shop
version: 1.0.0
description: Structured results and required arguments, for cases about types.
errors: [shop.locked]
actions:
  find:
    effect: read
    arguments: {order: string}
    result:
      fields:
        total: int
        lines: {type: list, items: {fields: {sku: string, count: int}}}
        refund: {fields: {id: string}, nullable: true}
    sample: fixtures/shop-find.yaml
  refund:
    effect: write
    arguments: {order: string, amount: float, reason: {enum: [lost, broken], default: lost}}
    result: {fields: {id: string}}
    sample: fixtures/shop-refund.yaml
  tag:
    effect: write
    idempotency: keyed
    arguments: {label: string}
    result: {fields: {id: string}}

connector: lab
version: 1.0.0
description: One action of each effect, for cases that need nothing more.
errors: [lab.busy, lab.declined]
actions:
  look:
    effect: read
    arguments: {n: {type: int, default: 0}}
    result: {fields: {n: int}}
    sample: fixtures/lab-look.yaml
  echo:
    effect: read
    arguments: {value: {type: any, nullable: true}}
  pay:
    effect: write
    idempotency: none
    arguments: {n: {type: int, default: 0}}
    result: {fields: {id: string}}
    sample: fixtures/lab-pay.yaml
  put:
    effect: write
    idempotency: inherent
    arguments: {n: {type: int, default: 0}}
    result: {fields: {id: string}}
  charge:
    effect: write
    idempotency: keyed
    arguments: {n: {type: int, default: 0}}
    result: {fields: {id: string}}
  refund:
    effect: write
    idempotency: none
    arguments: {id: string}
    result: {fields: {id: string}}

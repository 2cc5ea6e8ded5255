connector: lab
version: 1.0.0
errors: [lab.busy, lab.declined]
actions:
  look:
    effect: read
    arguments: {n: {type: int, default: 0}}
    result: {type: map, fields: {n: int}}
  pay:
    effect: write
    idempotency: none
    arguments: {n: {type: int, default: 0}}
    result: {type: map, fields: {id: string}}
  put:
    effect: write
    idempotency: inherent
    result: {type: map, fields: {id: string}}
  charge:
    effect: write
    idempotency: keyed
    result: {type: map, fields: {id: string}}

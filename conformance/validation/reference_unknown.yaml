requirements: [code.reference.unknown, validation.name.visible]
why: Names that nothing binds.
needs: resolution
workfile:
  inputs: {order: string}
  steps:
    - {id: total, set: 1}
    - {id: a, set: ["{{ totl + 1 }}", "{{ order }}", "{{ event }}"]}
expect: [reference.unknown]
x-errors: 3
x-says: [did you mean total, did you mean inputs.order]

requirements: [validation.syntax.extensions]
why: Extension keys at the top, in a type, a step, a policy and a kind.
workfile:
  x-shared: &patient {attempts: 3, delay: 1s, jitter: true, x-why: flaky}
  inputs: {order: {type: string, x-label: Order}}
  steps:
    - {id: look, action: shop.find, with: {order: "{{ inputs.order }}"}, retry: *patient, x-owner: ada}
    - {id: loop, for_each: {in: [1], steps: [], x-note: nothing}}
expect: []

requirements: [validation.fail_code, validation.type.conversion]
why: The short forms of retry, stop, fail and wait.
workfile:
  inputs: {n: int}
  steps:
    - {id: a, action: shop.find, with: {order: A1}, retry: 3}
    - {id: b, when: "{{ inputs.n == 1 }}", stop: }
    - {id: c, when: "{{ inputs.n == 2 }}", stop: "nothing for {{ inputs.n }}"}
    - {id: d, when: "{{ inputs.n == 3 }}", fail: out of stock}
    - {id: e, when: "{{ inputs.n == 4 }}", fail: {code: order.lost, message: lost, details: {n: 4}}}
    - {id: f, wait: 1h30m}
    - {id: g, wait: "2026-03-01T09:30:00Z"}
    - {id: h, wait: "{{ run.started_at + '1d' }}"}
expect: []

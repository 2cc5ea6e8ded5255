requirements: [validation.null.route_binding, validation.null.route_branch]
why: A total route has a branch, and a test of it selects a case's bindings.
workfile:
  inputs: {size: {enum: [small, large, absurd]}}
  steps:
    - id: r
      route:
        on: "{{ inputs.size }}"
        cases:
          small: [{id: price, set: 1}, {id: bag, set: paper}]
          large: [{id: price, set: 2.5}, {id: van, set: white}]
          absurd: [{id: no, fail: too large}]
    - {id: always, set: "{{ r.branch }} costs {{ r.price * 2 }}"}
    - {id: one, when: "{{ r.branch == 'small' }}", set: "in {{ r.bag }}"}
    - {id: either, set: "by {{ r.van if r.branch == 'large' else r.bag }}"}
expect: []

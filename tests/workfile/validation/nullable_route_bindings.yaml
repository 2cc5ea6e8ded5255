workfile:
  inputs: {size: {enum: [small, large]}}
  steps:
    - {id: r, route: {on: "{{ inputs.size }}", cases: {small: [{id: bag, set: paper}]}}}
    - {id: a, set: "{{ r.bag }} for {{ r.branch }}"}
expect: [type.nullable]
x-errors: 2

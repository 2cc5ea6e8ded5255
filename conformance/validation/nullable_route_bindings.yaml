requirements: [code.type.nullable, validation.null.route_binding, validation.null.route_branch]
why: A route lacks a case for one value of its enum.
needs: resolution
workfile:
  inputs: {size: {enum: [small, large]}}
  steps:
    - {id: r, route: {on: "{{ inputs.size }}", cases: {small: [{id: bag, set: paper}]}}}
    - {id: a, set: "{{ r.bag }} for {{ r.branch }}"}
expect: [type.nullable]
x-errors: 2

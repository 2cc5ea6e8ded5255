requirements: [code.type.nullable, validation.null.route_on]
why: A route without a default selects by a value that may be null.
needs: resolution
workfile:
  inputs: {loud: {type: bool, nullable: true}}
  steps: [{id: a, route: {on: "{{ inputs.loud }}", cases: {true: [], false: []}}}]
expect: [type.nullable]

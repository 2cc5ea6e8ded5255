requirements: [validation.null.when]
why: A conditional step is not null under its own condition.
workfile:
  inputs: {go: bool, n: int}
  steps:
    - {id: look, when: "{{ inputs.go }}", action: shop.find, with: {order: A1}}
    - {id: same, when: "{{inputs.go}}", set: "{{ look.total + 1 }}"}
    - {id: conjunct, when: "{{ inputs.n > 1 and inputs.go }}", set: "{{ look.total + same }}"}
    - {id: inside, when: "{{ inputs.go }}", repeat: {max: 2, steps: [{id: x, set: "{{ look.total + 1 }}"}]}}
    - {id: through, when: "{{ same != null }}", set: "{{ look.total + 1 }}"}
    - {id: chosen, set: "{{ look.total + 1 if inputs.go else 0 }}"}
expect: []

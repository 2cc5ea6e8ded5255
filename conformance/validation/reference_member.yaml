requirements: [code.reference.member, validation.type.fields]
why: Members that the declared types do not have.
needs: resolution
workfile:
  inputs: {order: string}
  steps:
    - {id: look, action: shop.find, with: {order: "{{ inputs.ordr }}"}}
    - {id: a, set: ["{{ look.lines[0].skew.x }}", "{{ look.lines.length }}", "{{ run.id.x }}"]}
expect: [reference.member]
x-errors: 4
x-says: [did you mean order, "`look.lines[0]` has no member skew", "use `| length`"]

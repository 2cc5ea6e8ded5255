requirements: [code.document.unknown_key]
why: Misspelt keys cause no further codes.
workfile:
  inptus: {order: string}
  steps:
    - {idd: look, acton: shop.find, wiht: {order: "{{ inputs.order }}"}}
    - {id: next, if: "{{ look.total > 1 }}", set: 1}
expect: [document.unknown_key]
x-errors: 5
x-says: [did you mean inputs, did you mean id, did you mean action, did you mean with, did you mean when]

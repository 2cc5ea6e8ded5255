requirements: [code.reference.member, overlay.fields, validation.type.fields]
why: Without the overlay, its field does not exist.
needs: resolution
workfile:
  steps:
    - {id: a, action: desk.ticket, with: {id: T1}}
    - {id: b, set: "{{ a.custom.floor }}"}
expect: [reference.member]

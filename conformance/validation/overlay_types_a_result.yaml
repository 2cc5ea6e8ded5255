requirements: [code.type.mismatch, overlay.fields]
why: An overlay's field has its type in results.
needs: resolution
workfile:
  steps:
    - {id: a, action: desk.ticket, with: {id: T1}}
    - {id: b, set: "{{ a.custom.floor | upper }}"}
overlays: [{overlay: desk, regions: {custom: {floor: int}}}]
expect: [type.mismatch]

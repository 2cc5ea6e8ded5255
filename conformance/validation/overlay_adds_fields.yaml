requirements: [overlay.fields]
why: An overlay's field may be passed and read, beside the manifest's own.
workfile:
  steps:
    - {id: a, action: desk.ticket, with: {id: T1}}
    - {id: b, action: desk.update, with: {id: T1, custom: {team: "{{ a.custom.team }}", floor: "{{ a.custom.floor + 1 }}"}}}
overlays: [{overlay: desk, version: ^2, regions: {custom: {floor: int}}}]
expect: []
expect_results: {resolved: valid}

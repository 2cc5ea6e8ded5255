requirements: [overlay.listed]
why: A file lists one overlay by its path, and holds another.
workfile:
  overlays: [floor.yaml, {overlay: desk, regions: {custom: {room: int}}}]
  steps: [{id: a, action: desk.ticket, with: {id: T1}}]
  outputs: {place: "{{ a.custom.floor + a.custom.room }}"}
files: {floor.yaml: "{overlay: desk, regions: {custom: {floor: int}}}"}
expect: []

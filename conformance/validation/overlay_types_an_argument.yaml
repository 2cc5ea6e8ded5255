requirements: [code.action.arguments, overlay.fields]
why: An overlay's field is checked in arguments.
needs: resolution
workfile:
  steps: [{id: a, action: desk.update, with: {id: T1, custom: {team: billing, floor: [2]}}}]
overlays: [{overlay: desk, regions: {custom: {floor: int}}}]
expect: [action.arguments]

requirements: [code.dependency.invalid, overlay.invalid]
why: The region has the field already.
needs: resolution
workfile:
  steps: [{id: a, action: desk.ticket, with: {id: T1}}]
overlays: [{overlay: desk, regions: {custom: {team: string}}}]
expect: [dependency.invalid]
expect_results: {document: valid, resolved: invalid}

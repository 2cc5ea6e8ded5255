requirements: [code.dependency.invalid, overlay.invalid]
why: The connector has no such region.
needs: resolution
workfile:
  steps: [{id: a, action: desk.ticket, with: {id: T1}}]
overlays: [{overlay: desk, regions: {extra: {floor: int}}}]
expect: [dependency.invalid]
expect_results: {document: valid, resolved: invalid}

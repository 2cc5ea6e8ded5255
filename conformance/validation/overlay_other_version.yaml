requirements: [code.dependency.invalid, overlay.invalid]
why: The overlay is for another major version.
needs: resolution
workfile:
  steps: [{id: a, action: desk.ticket, with: {id: T1}}]
overlays: [{overlay: desk, version: ^1, regions: {custom: {floor: int}}}]
expect: [dependency.invalid]
expect_results: {document: valid, resolved: invalid}

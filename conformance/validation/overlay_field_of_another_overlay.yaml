requirements: [code.dependency.invalid, overlay.invalid]
why: Two overlays declare one field.
needs: resolution
workfile:
  steps: [{id: a, action: desk.ticket, with: {id: T1}}]
overlays: [{overlay: desk, regions: {custom: {floor: int}}}, {overlay: desk, regions: {custom: {floor: string}}}]
expect: [dependency.invalid]
expect_results: {document: valid, resolved: invalid}

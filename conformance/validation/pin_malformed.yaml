requirements: [code.document.structure, catalog.pin]
why: A digest is too short.
needs: resolution
workfile: {uses: {lab: {digest: "sha256:abc"}}, steps: []}
expect: [document.structure]

requirements: [code.dependency.missing, overlay.listed]
why: A listed overlay cannot be read.
needs: resolution
workfile: {overlays: [floor.yaml], steps: []}
expect: [dependency.missing]

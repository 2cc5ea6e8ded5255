requirements: [code.dependency.invalid, compatibility.same_major]
why: The manifest suits the latest of its predecessors, and not the one before.
needs: resolution
workfile: {uses: {desk: {version: ^2}}, steps: []}
previous_manifests:
  - {connector: desk, version: 2.0.0, connection: {parameters: {site: string}, credentials: [token]}, actions: {close: {effect: write}}}
  - {connector: desk, version: 2.2.0, connection: {parameters: {site: string}, credentials: [token]}}
expect: [dependency.invalid]

requirements: [code.dependency.no_match, catalog.no_match, catalog.previous]
why: An earlier manifest does not meet a constraint in place of the current one.
needs: resolution
workfile: {uses: {desk: {version: ^1}}, steps: []}
previous_manifests: [{connector: desk, version: 1.0.0}]
expect: [dependency.no_match]

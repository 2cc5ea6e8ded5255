requirements: [code.dependency.no_owner, catalog.unused, catalog.no_owner]
why: An entry of uses is resolved, though no step needs it.
needs: resolution
workfile: {uses: {bank: {version: ^1}}, steps: []}
expect: [dependency.no_owner]

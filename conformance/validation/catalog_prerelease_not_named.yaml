requirements: [code.dependency.no_match, catalog.prerelease, catalog.no_match]
why: A range does not admit a pre-release that lies within it.
needs: resolution
workfile: {uses: {bank: {version: ^1.0.0}}, steps: []}
manifests: [{connector: bank, version: 1.2.0-rc.2}]
expect: [dependency.no_match]

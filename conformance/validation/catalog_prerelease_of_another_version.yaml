requirements: [code.dependency.no_match, catalog.prerelease, catalog.no_match]
why: A range that names one version's pre-release admits no pre-release of a later version.
needs: resolution
workfile: {uses: {bank: {version: ^1.0.0-rc.1}}, steps: []}
manifests: [{connector: bank, version: 1.2.0-rc.2}]
expect: [dependency.no_match]

requirements: [catalog.prerelease]
why: A range that names a pre-release admits a later one of that version.
workfile: {uses: {bank: {version: ^1.2.0-rc.1}}, steps: []}
manifests: [{connector: bank, version: 1.2.0-rc.2}]
expect: []

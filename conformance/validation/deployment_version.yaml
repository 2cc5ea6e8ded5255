requirements: [code.deployment.version, validation.results.incomplete, validation.results.known_lack]
why: Nothing else is said of a file of a later version.
needs: resolution
workfile:
  version: 2
  stages: [{id: a, teleport: home}]
expect: [deployment.version]
expect_results: {document: incomplete, deployment: unsupported}

workfile:
  version: 2
  stages: [{id: a, teleport: home}]
expect: [deployment.version]
expect_results: {document: incomplete, deployment: unsupported}

requirements: [catalog.constraint]
why: Version 2.3.1 meets ^1 || ^2.
workfile: {uses: {desk: {version: "^1 || ^2"}}, steps: []}
expect: []
expect_results: {document: valid, resolved: valid, deployment: supported}

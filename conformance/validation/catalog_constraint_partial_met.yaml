requirements: [catalog.constraint]
why: Version 2.3.1 meets 2.3.
workfile: {uses: {desk: {version: "2.3"}}, steps: []}
expect: []
expect_results: {document: valid, resolved: valid, deployment: supported}

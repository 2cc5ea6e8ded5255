requirements: [catalog.constraint]
why: Version 2.3.1 meets 2.x.
workfile: {uses: {desk: {version: "2.x"}}, steps: []}
expect: []
expect_results: {document: valid, resolved: valid, deployment: supported}

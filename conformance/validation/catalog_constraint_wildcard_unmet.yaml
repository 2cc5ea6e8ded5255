requirements: [code.dependency.no_match, catalog.constraint, catalog.no_match]
why: Version 2.3.1 does not meet 1.x.
needs: resolution
workfile: {uses: {desk: {version: "1.x"}}, steps: []}
expect: [dependency.no_match]
expect_results: {resolved: invalid}

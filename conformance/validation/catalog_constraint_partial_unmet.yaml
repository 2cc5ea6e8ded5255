requirements: [code.dependency.no_match, catalog.constraint, catalog.no_match]
why: Version 2.3.1 does not meet 2.2.
needs: resolution
workfile: {uses: {desk: {version: "2.2"}}, steps: []}
expect: [dependency.no_match]
expect_results: {resolved: invalid}

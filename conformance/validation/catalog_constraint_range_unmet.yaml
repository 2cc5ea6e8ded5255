requirements: [code.dependency.no_match, catalog.constraint, catalog.no_match]
why: Version 2.3.1 does not meet >=1.2 <2.3.1.
needs: resolution
workfile: {uses: {desk: {version: ">=1.2 <2.3.1"}}, steps: []}
expect: [dependency.no_match]
expect_results: {resolved: invalid}

requirements: [code.deployment.dependency, catalog.version_conflict]
why: No version at all could meet the constraint.
needs: resolution
workfile: {uses: {desk: {version: ">=3 <2"}}, steps: []}
expect: [deployment.dependency]
expect_results: {document: valid, resolved: incomplete, deployment: unsupported}

requirements: [code.dependency.missing, catalog.path]
why: The manifest that uses names cannot be read.
needs: resolution
workfile: {uses: {bank: vendor/bank.yaml}, steps: []}
expect: [dependency.missing]
expect_results: {document: valid, resolved: invalid}

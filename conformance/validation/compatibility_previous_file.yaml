requirements: [code.dependency.invalid, catalog.previous, compatibility.same_major]
why: The earlier manifest that uses names has an action that is gone.
needs: resolution
workfile: {uses: {lab: {previous: old/lab.yaml}}, steps: []}
files: {old/lab.yaml: "{connector: lab, version: 1.0.0-rc.1, actions: {peek: {effect: read}}}"}
expect: [dependency.invalid]
expect_results: {document: valid, resolved: invalid}

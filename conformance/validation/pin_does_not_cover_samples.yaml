requirements: [catalog.pin]
why: The digest has the paths of the samples, and not their content.
workfile:
  uses:
    lab: {digest: "sha256:44b09cd305aeae1e54dc4ae3f20b621498f1b252b5b3251262575daf645621c8"}
  steps: [{id: a, action: lab.look}]
expect: []
expect_results: {resolved: valid, deployment: supported}

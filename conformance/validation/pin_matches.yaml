requirements: [catalog.pin]
why: The pin holds whatever the manifest's layout, comments and order of keys.
workfile:
  uses:
    bank: {digest: "sha256:c0c33db0c1b62c1165fefd17c0f64eb5c2cd08c18f6cba9e0c822a4eb199333d"}
  steps: [{id: a, action: bank.look}]
files:
  connectors/bank.yaml: |
    # Only reads.
    version: "1.0.0"
    actions:
      look:
        effect: read
    connector: bank
expect: []
expect_results: {resolved: valid, deployment: supported}

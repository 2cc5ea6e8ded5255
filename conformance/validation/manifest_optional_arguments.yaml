requirements: [manifest.arguments]
why: Arguments that are nullable or have a default may be left out.
workfile:
  steps: [{id: a, action: bank.look}]
manifests:
  - connector: bank
    version: 1.0.0
    actions: {look: {effect: read, arguments: {a: {type: int, nullable: true}, b: {type: int, default: 1}}}}
expect: []
expect_results: {document: valid, resolved: valid, deployment: supported}

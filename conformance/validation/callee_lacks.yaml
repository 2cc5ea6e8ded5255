requirements: [code.deployment.capability, code.deployment.scope, validation.callee.inherited]
why: Each lack of a callee's callee, in another folder, is the first file's.
needs: resolution
capability: wf.composition
workfile:
  steps: [{id: a, call: lib/child.yaml}]
files:
  lib/child.yaml: "steps: [{id: b, call: inner.yaml}]"
  lib/inner.yaml: "steps: [{id: c, wait_for: {event: paid}}, {id: d, action: desk.ticket, with: {id: T1}}]"
connections:
  main: {connector: desk, granted_scopes: [], parameters: {site: acme}}
capabilities: [wf.composition]
expect: [deployment.capability, deployment.scope]
expect_results: {document: valid, resolved: valid, deployment: unsupported}

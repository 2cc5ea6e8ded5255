requirements: [code.call.arguments, code.deployment.capability, validation.callee.inherited]
why: A callee that cannot run here still has its inputs checked.
needs: resolution
capability: wf.composition
workfile:
  steps: [{id: a, call: child.yaml}]
files: {child.yaml: "{inputs: {n: int}, steps: [{id: b, wait_for: {event: paid}}]}"}
capabilities: [wf.composition]
expect: [call.arguments, deployment.capability]
expect_results: {resolved: invalid, deployment: unsupported}

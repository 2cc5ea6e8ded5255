requirements: [code.deployment.capability, validation.feature.states, validation.feature.template]
why: What the validator claims is not thereby available on the deployment.
needs: resolution
validator_claims: {capabilities: [wf.template], profiles: [stateful-workflow]}
workfile:
  initial: a
  states: {a: {final: true, steps: [{id: b, template: letter.txt}]}}
files: {letter.txt: Hello}
capabilities: []
profiles: []
expect: [deployment.capability]
expect_results: {resolved: valid, deployment: unsupported}
x-errors: 2

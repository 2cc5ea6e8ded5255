requirements: [code.document.structure]
why: A file has both steps and states.
validator_claims: {profiles: [stateful-workflow]}
workfile:
  steps: []
  initial: a
  states: {a: {final: true}}
expect: [document.structure]

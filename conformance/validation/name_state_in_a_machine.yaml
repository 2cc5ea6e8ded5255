requirements: [code.document.name, validation.name.free]
why: In a machine, state is already visible.
needs: resolution
validator_claims: {profiles: [stateful-workflow]}
workfile:
  initial: a
  states: {a: {final: true, steps: [{id: state, set: 1}]}}
expect: [document.name]

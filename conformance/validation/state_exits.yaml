requirements: [code.document.state]
why: States with no way out, or with ways that exclude each other.
needs: resolution
validator_claims: {profiles: [stateful-workflow]}
workfile:
  initial: a
  states:
    a: {to: b, after: {delay: 1s, to: c}}
    b: {steps: []}
    c: {final: true, to: d}
    d: {steps: [{id: end, stop: here}]}
expect: [document.state]
x-errors: 3

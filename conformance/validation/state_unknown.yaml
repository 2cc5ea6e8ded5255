requirements: [code.document.state]
why: A transition leads to no state.
needs: resolution
validator_claims: {profiles: [stateful-workflow]}
workfile:
  initial: waiting
  states:
    waiting: {on: {pay: {event: paid, to: dnoe}}}
    done: {final: true}
expect: [document.state]
x-says: [did you mean done]

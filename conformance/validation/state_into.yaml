requirements: [code.type.mismatch, validation.type.state]
why: A transition sets an unknown key, and another a key to another type.
needs: resolution
validator_claims: {profiles: [stateful-workflow]}
workfile:
  state: {count: 0}
  initial: a
  states:
    a:
      on: {one: {event: x, into: {cuont: 1}, to: a}, two: {event: y, into: {count: many}, to: a}}
expect: [type.mismatch]
x-errors: 2
x-says: [did you mean count]

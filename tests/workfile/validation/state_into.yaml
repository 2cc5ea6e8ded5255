workfile:
  state: {count: 0}
  initial: a
  states:
    a:
      on: {one: {event: x, into: {cuont: 1}, to: a}, two: {event: y, into: {count: many}, to: a}}
expect: [type.mismatch]
x-errors: 2
x-says: [did you mean count]

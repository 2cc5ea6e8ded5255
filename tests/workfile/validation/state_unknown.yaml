workfile:
  initial: waiting
  states:
    waiting: {on: {pay: {event: paid, to: dnoe}}}
    done: {final: true}
expect: [document.state]
x-says: [did you mean done]

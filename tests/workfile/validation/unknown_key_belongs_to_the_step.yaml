workfile:
  steps: [{id: a, wait_for: {event: paid, when: true}}]
expect: [document.unknown_key]
x-says: [a key of the step]

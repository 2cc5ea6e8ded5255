requirements: [code.document.unknown_key]
why: A step's key stands inside its kind.
capability: wf.wait_for
workfile:
  steps: [{id: a, wait_for: {event: paid, when: true}}]
expect: [document.unknown_key]
x-says: [a key of the step]

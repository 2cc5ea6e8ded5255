workfile:
  steps:
    - {id: r, route: {on: a, cases: {a: [{id: branch, set: 1}], b: [{id: result, set: 1}]}, default: {result: 1}}}
    - {id: w, wait_for: {event: paid, steps: [{id: event, set: 1}]}}
expect: [document.name]
x-errors: 3

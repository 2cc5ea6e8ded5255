requirements: [code.document.name]
why: A step has an ID that its route or its wait_for binds itself.
needs: resolution
capability: wf.wait_for
workfile:
  steps:
    - {id: r, route: {on: a, cases: {a: [{id: branch, set: 1}], b: [{id: result, set: 1}]}, default: {result: 1}}}
    - {id: w, wait_for: {event: paid, steps: [{id: event, set: 1}]}}
expect: [document.name]
x-errors: 3

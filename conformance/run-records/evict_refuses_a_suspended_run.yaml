requirements: [refusal.invalid_request]
why: A run that is held has not ended, so it is not evicted.
capability: wf.run-records
workflows:
  main: {steps: [{id: pay, action: lab.pay}]}
runs:
  r: {workflow: main, actions: [{step: pay, outcome: unknown}]}
operations:
  - {id: go, operation: start, run: r}
  - {id: evict, operation: evict, run: r, refusal: invalid-request}
  - {id: still_there, operation: list, members: [r]}

requirements: [evict.tombstone, evict.forget, refusal.run_not_retained, refusal.run_not_found, records.list]
why: An evicted run is known to have been, a forgotten one is not, and the run beside it is as it was.
capability: wf.run-records
workflows:
  main: {steps: [{id: a, set: 1}]}
runs:
  r: {workflow: main}
  other: {workflow: main}
operations:
  - {id: go, operation: start, run: r}
  - {id: other, operation: start, run: other}
  - {id: other_before, operation: get-run, run: other}
  - {id: evict, operation: evict, run: r}
  - {id: evicted_run, operation: get-run, run: r, refusal: run-not-retained}
  - {id: evicted_step, operation: get-step, run: r, path: a, refusal: run-not-retained}
  - {id: evicted_other_step, operation: get-step, run: r, path: nothing, refusal: run-not-retained}
  - {id: evicted_twice, operation: evict, run: r, refusal: run-not-retained}
  - {id: evicted_reduce, operation: reduce, run: r, classes: [inputs], refusal: run-not-retained}
  - {id: evicted_list, operation: list, workflow: main, members: [other]}
  - {id: forget, operation: forget, run: r}
  - {id: forgotten_run, operation: get-run, run: r, refusal: run-not-found}
  - {id: forgotten_step, operation: get-step, run: r, path: a, refusal: run-not-found}
  - {id: forgotten_twice, operation: forget, run: r, refusal: run-not-found}
  - {id: forgotten_list, operation: list, members: [other]}
  - {id: other_after, operation: get-run, run: other}

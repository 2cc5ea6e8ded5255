requirements: [refusal.run_not_found, refusal.invalid_request, reduce.nonterminal, records.read_only]
why: Each bad request has its own refusal, and leaves the run able to finish.
capability: wf.run-records
workflows:
  main:
    inputs: {n: int}
    steps: [{id: a, set: "{{ inputs.n }}"}]
runs:
  r: {workflow: main, inputs: {n: 1}}
operations:
  - {id: begin, operation: start, run: r, at: started}
  - {id: before, operation: get-run, run: r}
  - {id: unknown_run, operation: get-run, run: $unknown, refusal: run-not-found}
  - {id: unknown_runs_step, operation: get-step, run: $unknown, path: a, refusal: run-not-found}
  - {id: unknown_evict, operation: evict, run: $unknown, refusal: run-not-found}
  - {id: early_reduce, operation: reduce, run: r, classes: [inputs], refusal: invalid-request}
  - {id: early_evict, operation: evict, run: r, refusal: invalid-request}
  - {id: early_forget, operation: forget, run: r, refusal: invalid-request}
  - {id: after, operation: get-run, run: r}
  - {id: finish, operation: advance, run: r, expect: {r: {outcome: completed}}}
  - {id: empty_path, operation: get-step, run: r, path: "", refusal: invalid-request}
  - {id: empty_segment, operation: get-step, run: r, path: a., refusal: invalid-request}
  - {id: forget_retained, operation: forget, run: r, refusal: invalid-request}
  - {id: step, operation: get-step, run: r, path: a, payloads: [{path: [binding], states: [present, not-recorded], value: "1"}]}

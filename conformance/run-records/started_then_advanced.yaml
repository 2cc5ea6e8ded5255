requirements: [records.outcome, records.identity, records.inputs, records.outputs, records.entries, records.read_only, refusal.step_not_found]
why: A run that is only started has a record with its inputs and no step, and keeps its identity as it goes on.
capability: wf.run-records
workflows:
  main:
    name: orders
    inputs: {n: int}
    steps:
      - {id: look, action: lab.look, with: {n: "{{ inputs.n }}"}}
      - {id: pay, action: lab.pay, with: {n: "{{ look.n }}"}}
    outputs: {receipt: "{{ pay.id }}"}
runs:
  r:
    workflow: main
    inputs: {n: 3}
    actions:
      - {step: look, outcome: success, result: {n: 4}}
      - {step: pay, outcome: success, result: {id: p1}}
operations:
  - {id: begin, operation: start, run: r, at: started, expect: {r: {outcome: active, name: orders, dryRun: false}}}
  - {id: listed, operation: list, members: [r]}
  - id: fresh
    operation: get-run
    run: r
    expect: {steps: {}, entries: [], children: {}, generation: 0, outputs: null}
    payloads: [{path: [inputs], states: [present, not-recorded], value: '{"n":3}'}]
  - {id: unreached, operation: get-step, run: r, path: look, refusal: step-not-found}
  - {id: stay, operation: advance, run: r, at: started, expect: {r: {outcome: active}}}
  - {id: still_fresh, operation: get-run, run: r}
  - {id: finish, operation: advance, run: r, at: settled, expect: {r: {outcome: completed}}}
  - id: done
    operation: get-run
    run: r
    expect: {steps: {look: {outcome: succeeded}, pay: {outcome: succeeded}}}
    entries:
      - {kind: attempt, step: look}
      - {kind: result, step: look, outcome: succeeded}
      - {kind: ending, step: look, outcome: succeeded}
      - {kind: attempt, step: pay, generation: 0, attempt: 1}
      - {kind: result, step: pay, outcome: succeeded}
      - {kind: ending, step: pay, outcome: succeeded}
    payloads:
      - {path: [outputs], states: [present, not-recorded], value: '{"receipt":"p1"}'}
      - {path: [steps, pay, attempts, 0, arguments], states: [present, not-recorded], value: '{"n":4}'}
  - {id: nothing_left, operation: advance, run: r, expect: {r: {outcome: completed}}}
  - {id: the_same, operation: get-run, run: r}

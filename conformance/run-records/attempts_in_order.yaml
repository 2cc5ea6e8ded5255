requirements: [records.attempts, records.entries]
why: Every attempt is kept with its own number and ending, an ambiguous one too.
capability: wf.run-records
workflows:
  main: {steps: [{id: charge, action: lab.charge, with: {n: 2}, retry: 4}]}
runs:
  r:
    workflow: main
    actions:
      - {step: charge, outcome: failure, code: lab.busy}
      - {step: charge, outcome: unknown}
      - {step: charge, outcome: success, result: {id: c1}}
operations:
  - {id: go, operation: start, run: r, expect: {r: {outcome: completed}}}
  - id: step
    operation: get-step
    run: r
    path: charge
    expect:
      outcome: succeeded
      code: null
      endings: [{generation: 0, outcome: succeeded}]
      attempts:
        - {attempt: 1, action: lab.charge, dispatch: failed, code: lab.busy, superseded: null}
        - {attempt: 2, action: lab.charge, dispatch: ambiguous, code: flow.action_ambiguous}
        - {attempt: 3, action: lab.charge, dispatch: succeeded, code: null}
    payloads:
      - {path: [attempts, 1, arguments], states: [present, not-recorded], value: '{"n":2}'}
      - {path: [attempts, 2, result], states: [present, not-recorded], value: '{"id":"c1"}'}
  - id: record
    operation: get-run
    run: r
    entries:
      - {kind: result, attempt: 1, outcome: failed}
      - {kind: attempt, attempt: 2}
      - {kind: result, attempt: 2, outcome: ambiguous}
      - {kind: attempt, attempt: 3}
      - {kind: ending, step: charge}

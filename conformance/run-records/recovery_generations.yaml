requirements: [records.superseded, records.attempts, records.entries, records.step_lookup]
why: A recovery keeps the attempts that it takes back, with their results, and the undo comes between the generations.
capability: wf.run-records
requires_profiles: [durable-execution]
workflows:
  main:
    steps:
      - {id: before, action: lab.look}
      - {id: pay, action: lab.pay, undo: {action: lab.refund, with: {id: "{{ pay.id }}"}}}
      - {id: ship, action: lab.put, on_fail: {recover: {from: pay}}}
runs:
  r:
    workflow: main
    actions:
      - {step: before, outcome: success, result: {n: 1}}
      - {step: pay, outcome: success, result: {id: p0}}
      - {step: ship, outcome: failure, code: lab.busy}
      - {step: pay.(undo), outcome: success, result: {id: r0}}
      - {step: pay, outcome: success, result: {id: p1}}
      - {step: ship, outcome: success, result: {id: s1}}
operations:
  - {id: go, operation: start, run: r, expect: {r: {outcome: completed}}}
  - id: record
    operation: get-run
    run: r
    expect:
      generation: 1
      steps:
        before: {attempts: [{generation: 0, superseded: null}]}
        pay:
          attempts: [{generation: 0, attempt: 1, superseded: true}, {generation: 1, attempt: 1, superseded: null}]
        ship:
          outcome: succeeded
          endings: [{generation: 0, outcome: failed, code: lab.busy}, {generation: 1, outcome: succeeded}]
    entries:
      - {kind: ending, step: ship, outcome: failed}
      - {kind: recovery, step: ship, generation: 1}
      - {kind: result, step: pay.(undo), generation: 0, outcome: succeeded}
      - {kind: attempt, step: pay, generation: 1}
      - {kind: attempt, step: ship, generation: 1}
    payloads:
      - {path: [steps, pay, attempts, 0, result], states: [present, not-recorded], value: '{"id":"p0"}'}
      - {path: [steps, pay, binding], states: [present, not-recorded], value: '{"id":"p1"}'}
  - id: undo
    operation: get-step
    run: r
    path: pay.(undo)
    payloads: [{path: [attempts, 0, arguments], states: [present, not-recorded], value: '{"id":"p0"}'}]

requirements: [records.superseded]
why: Each undo belongs to the generation that it takes back, and a later recovery leaves it standing.
capability: wf.run-records
requires_profiles: [durable-execution]
workflows:
  main:
    steps:
      - {id: pay, action: lab.pay, undo: {action: lab.refund, with: {id: "{{ pay.id }}"}}}
      - {id: ship, action: lab.put, on_fail: {recover: {from: pay}}}
runs:
  r:
    workflow: main
    actions:
      - {step: pay, outcome: success, result: {id: p0}}
      - {step: ship, outcome: failure, code: lab.busy}
      - {step: pay.(undo), outcome: success, result: {id: r0}}
      - {step: pay, outcome: success, result: {id: p1}}
      - {step: ship, outcome: failure, code: lab.busy}
      - {step: pay.(undo), outcome: success, result: {id: r1}}
      - {step: pay, outcome: success, result: {id: p2}}
      - {step: ship, outcome: success, result: {id: s2}}
operations:
  - {id: go, operation: start, run: r, expect: {r: {outcome: completed}}}
  - id: record
    operation: get-run
    run: r
    expect:
      generation: 2
      steps:
        pay.(undo):
          attempts: [{generation: 0, superseded: null}, {generation: 1, superseded: null}]

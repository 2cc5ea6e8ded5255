requirements: [reduce.results, reduce.arguments, reduce.facts, reduce.child, records.superseded, records.child_payloads]
why: Failed, ambiguous and superseded attempts, the failure's message and a child's steps all lose their payloads, and keep their codes.
capability: wf.run-records
requires_profiles: [durable-execution]
workflows:
  top: {steps: [{id: down, call: pay.yaml, with: {n: 1}}]}
  pay:
    inputs: {n: int}
    steps:
      - {id: look, action: lab.look, with: {n: 1}, retry: 2}
      - {id: charge, action: lab.charge, retry: 2, on_fail: {recover: {from: look, max: 1, on_exhausted: fail}}}
runs:
  root:
    workflow: top
    actions:
      - {step: down.look, outcome: unknown}
      - {step: down.look, outcome: success, result: {n: 1}}
      - {step: down.charge, outcome: failure, code: lab.busy, details: {card: "4242"}}
      - {step: down.charge, outcome: failure, code: lab.busy}
      - {step: down.look, outcome: success, result: {n: 2}}
      - {step: down.charge, outcome: failure, code: lab.busy}
      - {step: down.charge, outcome: failure, code: lab.declined}
  child: {workflow: pay, parent: {run: root, path: down}}
operations:
  - {id: go, operation: start, run: root, expect: {root: {outcome: failed, code: lab.declined}}}
  - {id: child_before, operation: get-run, run: child, payloads: [{path: [inputs], states: [present, not-recorded], value: '{"n":1}'}]}
  - {id: baseline, operation: get-run, run: root}
  - {id: not_alone, operation: reduce, run: child, classes: [results], refusal: invalid-request}
  - {id: untouched, operation: get-run, run: child, expect: {removed: null}}
  - id: reduce
    operation: reduce
    run: root
    classes: [arguments, results]
    payloads:
      - {path: [message], states: [removed, not-recorded]}
      - {path: [steps, down.look, attempts, 1, result], states: [removed, not-recorded]}
      - {path: [steps, down.charge, attempts, 0, result], states: [removed, not-recorded]}
  - {id: child_after, operation: get-run, run: child, expect: {removed: [arguments, results]}}
  - id: codes
    operation: get-step
    run: child
    path: charge
    expect: {code: lab.declined, attempts: [{code: lab.busy}, {code: lab.busy}, {code: lab.busy}, {code: lab.declined}]}

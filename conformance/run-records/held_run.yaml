requirements: [records.outcome, records.step_outcome, records.attempts, records.entries, records.read_only, records.children]
why: A hold in a child shows in it and its root, but not in its sibling, and neither looking nor advancing repeats the write.
capability: wf.run-records
requires_profiles: [durable-execution]
workflows:
  top:
    steps:
      - id: both
        parallel:
          branches:
            left: [{id: go, call: sleep.yaml}]
            right: [{id: go, call: pay.yaml}]
  sleep: {steps: [{id: nap, wait: 2d}]}
  pay: {steps: [{id: pay, action: lab.pay, with: {n: 5}, retry: 3}]}
runs:
  root: {workflow: top, actions: [{step: both.right.go.pay, outcome: unknown}]}
  sleeper: {workflow: sleep, parent: {run: root, path: both.left.go}}
  payer: {workflow: pay, parent: {run: root, path: both.right.go}}
operations:
  - {id: go, operation: start, run: root, expect: {root: {outcome: held}, payer: {outcome: held}, sleeper: {outcome: suspended}}}
  - {id: root, operation: get-run, run: root, expect: {steps: {both.right.go: {outcome: active}}}}
  - id: payer
    operation: get-run
    run: payer
    entries:
      - {kind: attempt, step: pay}
      - {kind: result, step: pay, outcome: ambiguous}
      - {kind: hold, step: pay, code: flow.action_ambiguous}
  - {id: again, operation: advance, run: root, expect: {root: {outcome: held}}}
  - id: pay
    operation: get-step
    run: payer
    path: pay
    expect: {outcome: held, code: flow.action_ambiguous, endings: null, binding: null, attempts: [{dispatch: ambiguous}]}
    payloads: [{path: [attempts, 0, arguments], states: [present, not-recorded], value: '{"n":5}'}]
  - {id: root_again, operation: get-run, run: root}

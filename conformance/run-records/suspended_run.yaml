requirements: [records.outcome, records.step_outcome, records.attempts, records.step_lookup]
why: A step is active while it waits for an event, for its next attempt or for its handler.
capability: wf.run-records
validator_claims: {capabilities: [wf.wait_for]}
requires_profiles: [durable-execution]
workflows:
  main:
    steps:
      - id: all
        parallel:
          branches:
            a: [{id: hear, wait_for: {event: order.paid}}]
            b: [{id: look, action: lab.look, retry: {attempts: 2, delay: 1d}}]
            c: [{id: look, action: lab.look, catch: [{steps: [{id: nap, wait: 1d}]}]}]
      - {id: after, set: 1}
runs:
  r:
    workflow: main
    actions:
      - {step: all.b.look, outcome: failure, code: lab.busy}
      - {step: all.c.look, outcome: failure, code: lab.busy}
operations:
  - {id: go, operation: start, run: r, expect: {r: {outcome: suspended}}}
  - id: record
    operation: get-run
    run: r
    expect:
      outputs: null
      steps:
        all.a.hear: {outcome: active, attempts: [{action: wait, dispatch: pending, endedAt: null, result: null}]}
        all.b.look: {outcome: active, code: null, attempts: [{dispatch: failed, code: lab.busy}]}
        all.c.look: {outcome: active, code: null, attempts: [{dispatch: failed, code: lab.busy}]}
        all.c.look.(catch).nap: {outcome: active}
  - {id: again, operation: advance, run: r, expect: {r: {outcome: suspended}}}
  - {id: later, operation: get-run, run: r}
  - {id: unreached, operation: get-step, run: r, path: after, refusal: step-not-found}

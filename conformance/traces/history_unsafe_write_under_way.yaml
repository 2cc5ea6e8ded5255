requirements: [replay.doubt]
why: A write that was under way at the capture holds the run, whatever became of it later.
requires_profiles: [durable-execution, replay]
workfile:
  steps: [{id: pay, action: lab.pay, with: {n: 1}, retry: 2}]
timeline:
  version: 2
  handles: {pay: {kind: action, path: pay, attempt: 1, generation: 0}}
  operations:
    - {id: pay_sent, await: pay, expect: {}}
    - {id: pay_answered, deliver: {to: pay, outcome: success, result: {id: p1}}, expect: {status: applied}}
    - {id: end, settle: true, expect: {}}
expect: {outcome: completed, steps: {pay: succeeded}, dispatched: {pay: 1}}
history:
  version: 1
  at: pay_sent
  expect: {facts: {runs: {root: active}, dispatch: {"pay@0#1": ambiguous}}}
  operations:
    - id: again
      operation: continue
      actions: [{boundary: "pay@0#2", outcome: success, result: '{"id":"p2"}'}]
      expect:
        status: held
        decisions: [{kind: reuse, boundary: "pay@0#1"}]
        state: {facts: {codes: {pay: flow.action_ambiguous}, dispatch: {"pay@0#1": ambiguous}}}

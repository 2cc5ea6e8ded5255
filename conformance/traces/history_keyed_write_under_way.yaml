requirements: [replay.doubt, replay.live]
why: A keyed write that was under way is issued again, as its next attempt and with its key.
requires_profiles: [durable-execution, replay]
workfile:
  steps: [{id: pay, action: lab.charge, with: {n: 1}, retry: 2}]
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
        status: continued
        decisions: [{kind: reuse, boundary: "pay@0#1"}, {kind: live, boundary: "pay@0#2", complete: true}]
        effects: [{kind: action, boundary: "pay@0#2", arguments: '{"n":1}', after: 2}]
        state: {facts: {runs: {root: completed}}, payloads: {"binding:pay": {class: results, value: '{"id":"p2"}'}}}

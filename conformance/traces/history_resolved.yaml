requirements: [replay.resolve, replay.live, replay.doubt]
why: An operator's decision follows the live boundary, and the write is not made again.
requires_profiles: [durable-execution, replay]
workfile:
  steps:
    - id: pay
      action: lab.pay
      with: {n: 1}
      retry: 2
    - {id: tell, action: lab.echo, with: {value: "{{ pay.id }}"}}
timeline:
  version: 2
  handles: {pay: {kind: action, path: pay, attempt: 1, generation: 0}}
  operations:
    - {id: pay_sent, await: pay, expect: {}}
    - {id: pay_answered, deliver: {to: pay, outcome: unknown, code: flow.action_ambiguous}, expect: {status: applied}}
    - {id: end, settle: true, expect: {}}
expect: {outcome: held, held_at: {step: pay, code: flow.action_ambiguous}, dispatched: {pay: 1}}
history:
  version: 1
  at: end
  expect:
    facts:
      runs: {root: held}
      codes: {pay: flow.action_ambiguous, "pay@0#1": flow.action_ambiguous}
      dispatch: {"pay@0#1": ambiguous}
  operations:
    - id: done
      operation: continue
      resolve: [{boundary: "pay@0#1", actor: ann, outcome: success, result: '{"id":"p7"}'}]
      actions: [{boundary: "tell@0#1", outcome: success, result: 'true'}]
      expect:
        status: continued
        decisions:
          - {kind: reuse, boundary: "pay@0#1"}
          - {kind: live, boundary: "pay@0#1", complete: true}
          - {kind: resolve, boundary: "pay@0#1", actor: ann, outcome: success, result: '{"id":"p7"}'}
        effects: [{kind: action, boundary: "tell@0#1", arguments: '{"value":"p7"}', after: 3}]
        state: {facts: {runs: {root: completed}}, payloads: {"binding:pay": {class: results, value: '{"id":"p7"}'}}}
    - id: fail
      operation: continue
      resolve: [{boundary: "pay@0#1", actor: bo, outcome: failure, code: lab.declined}]
      actions: [{boundary: "pay@0#2", outcome: success, result: '{"id":"p2"}'}]
      expect:
        status: continued
        decisions:
          - {kind: reuse, boundary: "pay@0#1"}
          - {kind: live, boundary: "pay@0#1", complete: true}
          - {kind: resolve, boundary: "pay@0#1", actor: bo, outcome: failure, code: lab.declined}
        state: {facts: {runs: {root: failed}, codes: {pay: lab.declined}}}

requirements: [replay.compatible.doubt]
why: Changing the request of a write in doubt is no way to make it again.
requires_profiles: [durable-execution, replay]
files:
  next.yaml: |
    steps:
      - id: pay
        action: lab.pay
        with: {n: 2}
        retry: 2
      - {id: tell, action: lab.echo, with: {value: "{{ pay.id }}"}}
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
    - id: next
      operation: continue
      definition: next.yaml
      actions: [{boundary: "pay@0#1", outcome: success, result: '{"id":"p1"}'}, {boundary: "pay@0#2", outcome: success, result: '{"id":"p2"}'}]
      expect:
        status: held
        decisions: [{kind: reuse, boundary: "pay@0#1"}]
        state: {facts: {codes: {pay: flow.action_ambiguous}, dispatch: {"pay@0#1": ambiguous}}}

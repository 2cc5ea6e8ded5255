requirements: [replay.doubt, replay.unfinished]
why: A held run stays held, in a successor too, though an answer and an attempt are to be had.
requires_profiles: [durable-execution, replay]
files:
  next.yaml: |
    steps:
      - id: pay
        action: lab.pay
        with: {n: 1}
        retry: 2
      - {id: tell, action: lab.echo, with: {value: "Paid {{ pay.id }}"}}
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
    - {id: show, operation: reconstruct, expect: {status: reconstructed}}
    - {id: check, operation: reevaluate, expect: {status: matched, evaluations: [{boundary: "pay@0#1", value: '{"n":1}'}]}}
    - id: again
      operation: continue
      actions: [{boundary: "pay@0#2", outcome: success, result: '{"id":"p2"}'}]
      expect:
        status: held
        decisions: [{kind: reuse, boundary: "pay@0#1"}]
        state: {facts: {codes: {pay: flow.action_ambiguous}, dispatch: {"pay@0#1": ambiguous}}}
    - id: next
      operation: continue
      definition: next.yaml
      actions: [{boundary: "pay@0#2", outcome: success, result: '{"id":"p2"}'}]
      expect:
        status: held
        decisions: [{kind: reuse, boundary: "pay@0#1"}]
        state: {facts: {codes: {pay: flow.action_ambiguous}, dispatch: {"pay@0#1": ambiguous}}}

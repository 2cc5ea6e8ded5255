requirements: [replay.reconcile, replay.doubt, replay.compatible.rest]
why: A successor's reconcile finds out, and the write is made again only if it did not happen.
requires_profiles: [durable-execution, replay]
files:
  next.yaml: |
    steps:
      - id: pay
        action: lab.pay
        with: {n: 1}
        retry: 2
        on_unknown:
          reconcile:
            steps: [{id: seen, action: lab.look, with: {n: 1}}]
            happened: "{{ seen.n > 0 }}"
            result: {id: found}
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
    - id: happened
      operation: continue
      definition: next.yaml
      actions:
        - {boundary: "pay.(reconcile).seen@0#1", outcome: success, result: '{"n":1}'}
        - {boundary: "pay@0#2", outcome: success, result: '{"id":"p2"}'}
        - {boundary: "tell@0#1", outcome: success, result: 'true'}
      expect:
        status: continued
        decisions: [{kind: reuse, boundary: "pay@0#1"}, {kind: live, boundary: "pay.(reconcile).seen@0#1", complete: true}]
        effects:
          - {kind: reconciliation, boundary: "pay.(reconcile).seen@0#1", arguments: '{"n":1}', after: 2}
          - {kind: action, boundary: "tell@0#1", arguments: '{"value":"found"}', after: 2}
    - id: did_not
      operation: continue
      definition: next.yaml
      actions:
        - {boundary: "pay.(reconcile).seen@0#1", outcome: success, result: '{"n":0}'}
        - {boundary: "pay@0#2", outcome: success, result: '{"id":"p2"}'}
        - {boundary: "tell@0#1", outcome: success, result: 'true'}
      expect:
        status: continued
        decisions: [{kind: reuse, boundary: "pay@0#1"}, {kind: live, boundary: "pay.(reconcile).seen@0#1", complete: true}]
        effects:
          - {kind: reconciliation, boundary: "pay.(reconcile).seen@0#1", arguments: '{"n":1}', after: 2}
          - {kind: action, boundary: "pay@0#2", arguments: '{"n":1}', after: 2}
          - {kind: action, boundary: "tell@0#1", arguments: '{"value":"p2"}', after: 2}

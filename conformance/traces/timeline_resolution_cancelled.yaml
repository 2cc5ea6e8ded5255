requirements: [cancel.held, cancel.write, resolve.refused]
why: A held run that is cancelled takes no decision, and its write stays in doubt.
requires_profiles: [durable-execution]
workfile:
  steps:
    - {id: pay, action: lab.pay, with: {n: 5}, retry: 3}
    - {id: next, action: lab.echo, with: {value: "{{ pay.id }}"}}
  outputs: {id: "{{ pay.id }}"}
timeline:
  version: 2
  handles:
    pay: {kind: action, path: pay, attempt: 1, generation: 0}
  operations:
    - {id: pay-starts, await: pay, expect: {}}
    - {id: pay-is-lost, deliver: {to: pay, outcome: unknown, code: flow.action_ambiguous}, expect: {status: applied}}
    - {id: settled, settle: true, expect: {}}
    - {id: cancel, cancel: root, expect: {snapshot: {runs: {root: cancelled}}}}
    - {id: settled-2, settle: true, expect: {}}
    - id: not-held
      resolve: {to: pay, actor: bob, outcome: success, result: {id: p}}
      expect: {status: refused, reason: not-held, unchanged: true}
    - {id: end, settle: true, expect: {retained: {operations: {pay@0#1: {dispatch: ambiguous}}}}}
expect:
  outcome: cancelled
  steps: {pay: cancelled, next: not_run}

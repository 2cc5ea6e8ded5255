requirements: [commit.lost, commit.order]
why: A success that a crash takes before its commit leaves the write in doubt.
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
    - {id: blocked, storage: {available: false}, expect: {}}
    - {id: pay-succeeds, deliver: {to: pay, outcome: success, result: {id: p}}, expect: {status: pending}}
    - {id: crash, interrupt: process-loss, expect: {retained: {operations: {pay@0#1: {dispatch: pending}}}}}
    - {id: restored, restore: {from: crash}, expect: {status: restored}}
    - id: end
      settle: true
      expect:
        snapshot: {attempts: {pay@0#1: {outcome: unknown, code: flow.action_ambiguous}}}
        absent: {bindings: [pay]}
  windows:
    - {from: pay-starts, through: end, counts: [{match: {kind: start, work: {kind: action}}, exactly: 1}]}
expect:
  outcome: held
  held_at: {step: pay, code: flow.action_ambiguous}
  steps: {next: not_run}

requirements: [unknown.reissue, unknown.no_retry, late.ignored]
why: A keyed write in flight at a crash is issued again with its key, though it has no retry.
requires_profiles: [durable-execution]
workfile:
  steps:
    - {id: charge, action: lab.charge, with: {n: 5}}
  outputs: {id: "{{ charge.id }}"}
timeline:
  version: 2
  handles:
    first: {kind: action, path: charge, attempt: 1, generation: 0}
    second: {kind: action, path: charge, attempt: 2, generation: 0}
  operations:
    - {id: first-starts, await: first, expect: {}}
    - {id: settled, settle: true, expect: {}}
    - {id: crash, interrupt: process-loss, expect: {}}
    - {id: restored, restore: {from: crash}, expect: {status: restored}}
    - id: second-starts
      await: second
      expect:
        snapshot: {attempts: {charge@0#1: {outcome: unknown, code: flow.action_ambiguous}}}
        retained: {operations: {charge@0#2: {arguments: {n: 5}, dispatch: pending}}}
    - {id: settled-2, settle: true, expect: {}}
    - id: first-is-late
      deliver: {to: first, outcome: success, result: {id: old}}
      expect: {status: late, unchanged: true}
    - {id: second-succeeds, deliver: {to: second, outcome: success, result: {id: new}}, expect: {status: applied}}
    - {id: end, settle: true, expect: {}}
  windows:
    - from: first-starts
      through: end
      counts: [{match: {kind: state, area: runs, path: root, value: held}, exactly: 0}]
expect:
  outcome: completed
  outputs: {id: new}

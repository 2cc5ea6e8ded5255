requirements: [restart.ended, cancel.write, cancel.cutoff]
why: A cancelled run stays cancelled after a crash, and its keyed write is not issued again.
requires_profiles: [durable-execution]
workfile:
  steps:
    - {id: charge, action: lab.charge, retry: 3}
timeline:
  version: 2
  handles:
    charge: {kind: action, path: charge, attempt: 1, generation: 0}
  operations:
    - {id: charge-starts, await: charge, expect: {}}
    - {id: settled, settle: true, expect: {}}
    - {id: cancel, cancel: root, expect: {}}
    - {id: settled-2, settle: true, expect: {}}
    - {id: crash, interrupt: process-loss, expect: {retained: {operations: {charge@0#1: {dispatch: ambiguous}}}}}
    - {id: restored, restore: {from: crash}, expect: {status: restored, unchanged: true}}
    - {id: settled-3, settle: true, expect: {}}
    - id: charge-is-late
      deliver: {to: charge, outcome: success, result: {id: c}}
      expect: {status: late, unchanged: true}
    - {id: end, settle: true, expect: {}}
  windows:
    - {from: charge-starts, through: end, counts: [{match: {kind: start}, exactly: 1}]}
expect:
  outcome: cancelled

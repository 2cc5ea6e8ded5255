requirements: [unknown.cut_off, unknown.halt, restart.hold, late.resolved]
why: A write in flight at a crash holds the run, and both the hold and its decision outlast further crashes.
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
    next: {kind: action, path: next, attempt: 1, generation: 0}
  operations:
    - {id: pay-starts, await: pay, expect: {}}
    - {id: settled, settle: true, expect: {}}
    - id: crash
      interrupt: process-loss
      expect: {retained: {operations: {pay@0#1: {dispatch: pending, arguments: {n: 5}}}}}
    - {id: restored, restore: {from: crash}, expect: {status: restored}}
    - id: settled-2
      settle: true
      expect: {snapshot: {runs: {root: held}, attempts: {pay@0#1: {outcome: unknown, code: flow.action_ambiguous}}}}
    - {id: crash-2, interrupt: process-loss, expect: {}}
    - {id: restored-2, restore: {from: crash-2}, expect: {status: restored, unchanged: true}}
    - {id: settled-3, settle: true, expect: {}}
    - id: pay-resolved
      resolve: {to: pay, actor: ann, outcome: success, result: {id: vouched}}
      expect: {status: applied}
    - {id: next-starts, await: next, expect: {}}
    - {id: settled-4, settle: true, expect: {}}
    - {id: crash-3, interrupt: process-loss, expect: {retained: {operator: {actor: ann, result: {id: vouched}}}}}
    - {id: restored-3, restore: {from: crash-3}, expect: {status: restored, unchanged: true}}
    - {id: settled-5, settle: true, expect: {}}
    - id: pay-is-late
      deliver: {to: pay, outcome: success, result: {id: own}}
      expect: {status: late, unchanged: true}
    - {id: next-succeeds, deliver: {to: next, outcome: success, result: null}, expect: {status: applied}}
    - {id: end, settle: true, expect: {}}
  windows:
    - {from: pay-starts, through: end, counts: [{match: {kind: start, work: {kind: action, path: pay}}, exactly: 1}]}
expect:
  outcome: completed
  outputs: {id: vouched}

requirements: [restart.restores, restart.child]
why: A child is the same run after a crash while it waits, and after one between its end and its caller being told.
requires_profiles: [durable-execution]
capability: wf.composition
workfile:
  steps:
    - {id: sub, call: child.yaml}
  outputs: {id: "{{ sub.id }}"}
files:
  child.yaml: |
    steps: [{id: pay, action: lab.pay}, {id: nap, wait: 1h}]
    outputs: {id: "{{ pay.id }}"}
timeline:
  version: 2
  handles:
    child: {kind: child, path: sub, generation: 0}
    pay: {kind: action, path: sub.pay, attempt: 1, generation: 0}
    nap: {kind: timer, path: sub.nap, purpose: wait, occurrence: 1, generation: 0}
  operations:
    - {id: pay-starts, await: pay, expect: {}}
    - {id: pay-succeeds, deliver: {to: pay, outcome: success, result: {id: p}}, expect: {status: applied}}
    - {id: nap-starts, await: nap, expect: {}}
    - {id: settled, settle: true, expect: {}}
    - {id: crash, interrupt: process-loss, expect: {retained: {children: {sub: {active: true}}}}}
    - {id: restored, restore: {from: crash}, expect: {status: restored, unchanged: true}}
    - {id: nap-fires, expire: nap, expect: {status: applied}}
    - {id: settled-2, settle: true, expect: {}}
    - id: crash-2
      interrupt: process-loss
      expect: {retained: {children: {sub: {active: true, outcome: completed}}, terminal: {sub: {result: {id: p}}}}}
    - {id: restored-2, restore: {from: crash-2}, expect: {status: restored, unchanged: true}}
    - {id: settled-3, settle: true, expect: {snapshot: {steps: {sub: active}}}}
    - {id: child-starts, await: child, expect: {}}
    - {id: settled-4, settle: true, expect: {}}
    - {id: child-returns, deliver: {to: child, outcome: completed, result: {id: p}}, expect: {status: applied}}
    - {id: end, settle: true, expect: {}}
  windows:
    - from: crash
      through: end
      counts: [{match: {kind: start}, exactly: 0}, {match: {kind: output-start, path: sub}, exactly: 1}]
expect:
  outcome: completed
  outputs: {id: p}

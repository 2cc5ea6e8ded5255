requirements: [wait.timer, timer.interval, late.ignored]
why: Each wait ends only by its own timer, and a repeat has one fewer than it has passes.
requires_profiles: []
workfile:
  steps:
    - {id: nap, wait: 1h}
    - id: poll
      repeat: {steps: [{id: look, action: lab.look}], until: "{{ look.n > 0 }}", max: 5, interval: 1m}
timeline:
  version: 1
  handles:
    nap: {kind: timer, path: nap, purpose: wait, occurrence: 1}
    first: {kind: action, path: "poll[0].look", attempt: 1}
    gap: {kind: timer, path: poll, purpose: wait, occurrence: 1}
    second: {kind: action, path: "poll[1].look", attempt: 1}
    gap2: {kind: timer, path: poll, purpose: wait, occurrence: 2}
    third: {kind: action, path: "poll[2].look", attempt: 1}
  operations:
    - {id: settled, settle: true, expect: {snapshot: {steps: {nap: active}}, absent: {steps: [poll]}}}
    - {id: nap-starts, await: nap, expect: {}}
    - {id: nap-fires, expire: nap, expect: {status: applied}}
    - {id: first-starts, await: first, expect: {snapshot: {bindings: {nap: null}}}}
    - {id: first-succeeds, deliver: {to: first, outcome: success, result: {n: 0}}, expect: {status: applied}}
    - {id: gap-starts, await: gap, expect: {}}
    - {id: gap-fires, expire: gap, expect: {status: applied}}
    - {id: second-starts, await: second, expect: {}}
    - {id: second-succeeds, deliver: {to: second, outcome: success, result: {n: 0}}, expect: {status: applied}}
    - {id: gap2-starts, await: gap2, expect: {}}
    - {id: settled-2, settle: true, expect: {}}
    - {id: gap-is-late, expire: gap, expect: {status: late, unchanged: true}}
    - {id: nap-is-late, expire: nap, expect: {status: late, unchanged: true}}
    - {id: settled-3, settle: true, expect: {absent: {steps: ["poll[2].look"]}}}
    - {id: gap2-fires, expire: gap2, expect: {status: applied}}
    - {id: third-starts, await: third, expect: {}}
    - {id: third-succeeds, deliver: {to: third, outcome: success, result: {n: 1}}, expect: {status: applied}}
    - {id: end, settle: true, expect: {}}
  windows:
    - {from: settled, through: end, counts: [{match: {kind: start, work: {purpose: wait, path: poll}}, exactly: 2}]}
expect:
  outcome: completed

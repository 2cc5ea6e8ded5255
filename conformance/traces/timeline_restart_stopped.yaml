requirements: [restart.ended, stop.result, dry_run.outputs]
why: A stop's result keeps its exact numbers and its suppression, and the outputs are not evaluated in its place.
requires_profiles: [durable-execution]
dry_run: true
workfile:
  steps:
    - {id: look, action: lab.look}
    - {id: pay, action: lab.pay}
    - {id: quit, stop: {reason: enough, result: {n: "{{ look.n }}", rate: "{{ 6 / 3 }}", id: "{{ pay.id }}"}}}
  outputs: {n: 0, rate: 0.5, id: none}
timeline:
  version: 2
  handles:
    look: {kind: action, path: look, attempt: 1, generation: 0}
  operations:
    - {id: look-starts, await: look, expect: {}}
    - id: look-succeeds
      deliver: {to: look, outcome: success, result: {n: 9007199254740993}}
      expect: {status: applied}
    - {id: settled, settle: true, expect: {}}
    - id: crash
      interrupt: process-loss
      expect:
        snapshot: {suppression: {root.outputs: ["/id"]}}
        retained:
          terminal:
            root:
              outcome: stopped
              stop: {path: quit, reason: enough}
              result: {n: 9007199254740993, rate: 2.0, id: null}
              suppression: ["/id"]
    - {id: restored, restore: {from: crash}, expect: {status: restored, unchanged: true}}
    - {id: settled-2, settle: true, expect: {}}
    - {id: look-is-late, deliver: {to: look, outcome: success, result: {n: 1}}, expect: {status: late, unchanged: true}}
    - {id: end, settle: true, expect: {}}
  windows:
    - {from: look-starts, through: end, counts: [{match: {kind: output-start}, exactly: 1}]}
expect:
  outcome: stopped
  outputs: {n: 9007199254740993, rate: 2.0, id: null}

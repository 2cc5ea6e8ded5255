requirements: [cancel.ended, late.duplicate, run.outputs, route.branch, when.skip]
why: A completed run keeps its result through a cancellation and a contrary answer.
requires_profiles: []
workfile:
  steps:
    - {id: never, when: "{{ 1 > 2 }}", action: lab.pay}
    - id: pick
      route: {on: big, cases: {big: [{id: look, action: lab.look}]}, default: [{id: other, action: lab.pay}]}
  outputs: {branch: "{{ pick.branch }}"}
timeline:
  version: 1
  handles:
    look: {kind: action, path: pick.look, attempt: 1}
  operations:
    - id: look-starts
      await: look
      expect: {snapshot: {steps: {never: skipped, pick: active}, decisions: {pick: big}}, absent: {bindings: [never]}}
    - {id: look-succeeds, deliver: {to: look, outcome: success, result: {n: 1}}, expect: {status: applied}}
    - {id: settled, settle: true, expect: {}}
    - {id: cancel, cancel: root, expect: {unchanged: true, counts: [{match: {kind: cancel-effective}, exactly: 0}]}}
    - {id: settled-2, settle: true, expect: {}}
    - {id: look-is-late, deliver: {to: look, outcome: failure, code: lab.busy}, expect: {status: late, unchanged: true}}
    - {id: end, settle: true, expect: {}}
  windows:
    - from: look-starts
      through: end
      counts: [{match: {kind: output-start}, exactly: 1}, {match: {kind: start}, exactly: 1}]
    - from: look-starts
      through: end
      after: {kind: state, area: steps, path: pick, value: succeeded}
      counts: [{match: {kind: output-start}, exactly: 1}]
expect:
  outcome: completed
  outputs: {branch: big}

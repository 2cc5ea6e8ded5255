requirements: [stop.cancels, stop.race, late.ignored]
why: The branch that is answered first stops the run, and the other never gets to its own stop.
requires_profiles: []
workfile:
  steps:
    - id: race
      parallel:
        branches:
          a: [{id: look, action: lab.look}, {id: quit, stop: {result: {n: "{{ look.n }}"}}}]
          b: [{id: look, action: lab.look}, {id: quit, stop: {result: {n: "{{ look.n }}"}}}]
      timeout: 1h
  outputs: {n: 0}
timeline:
  version: 1
  handles:
    a: {kind: action, path: race.a.look, attempt: 1}
    b: {kind: action, path: race.b.look, attempt: 1}
    bound: {kind: timer, path: race, purpose: construct-timeout, occurrence: 1}
  operations:
    - {id: a-starts, await: a, expect: {}}
    - {id: b-starts, await: b, expect: {}}
    - {id: b-succeeds, deliver: {to: b, outcome: success, result: {n: 2}}, expect: {status: applied}}
    - {id: settled, settle: true, expect: {}}
    - {id: a-is-late, deliver: {to: a, outcome: success, result: {n: 1}}, expect: {status: late, unchanged: true}}
    - {id: bound-is-late, expire: bound, expect: {status: late, unchanged: true}}
    - {id: end, settle: true, expect: {}}
  windows:
    - {from: a-starts, through: end, counts: [{match: {kind: output-start}, exactly: 1}]}
expect:
  outcome: stopped
  outputs: {n: 2}
  steps: {race.a.look: cancelled, race.a.quit: not_run, race.b.quit: succeeded}

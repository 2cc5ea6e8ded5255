requirements: [stop.child, late.child, timer.released]
why: A stopped child is a success that its caller takes once, and only when it is told.
requires_profiles: []
capability: wf.composition
workfile:
  steps:
    - {id: sub, call: child.yaml, timeout: 1m}
    - {id: next, action: lab.look, with: {n: "{{ sub.n }}"}}
files:
  child.yaml: |
    steps:
      - {id: fetch, action: lab.look}
      - {id: quit, when: "{{ fetch.n > 0 }}", stop: {reason: enough, result: {n: "{{ fetch.n }}"}}}
    outputs: {n: 0}
timeline:
  version: 1
  handles:
    child: {kind: child, path: sub}
    fetch: {kind: action, path: sub.fetch, attempt: 1}
    bound: {kind: timer, path: sub, purpose: construct-timeout, occurrence: 1}
    next: {kind: action, path: next, attempt: 1}
  operations:
    - {id: fetch-starts, await: fetch, expect: {}}
    - {id: fetch-succeeds, deliver: {to: fetch, outcome: success, result: {n: 7}}, expect: {status: applied}}
    - id: untold
      settle: true
      expect:
        snapshot: {runs: {root: active, sub: stopped}, steps: {sub: active, sub.quit: succeeded}}
        absent: {bindings: [sub, sub.quit], steps: [next]}
    - {id: child-starts, await: child, expect: {}}
    - {id: settled, settle: true, expect: {}}
    - {id: child-returns, deliver: {to: child, outcome: completed, result: {n: 7}}, expect: {status: applied}}
    - {id: next-starts, await: next, expect: {snapshot: {bindings: {sub: {n: 7}}}}}
    - {id: settled-2, settle: true, expect: {}}
    - {id: bound-is-late, expire: bound, expect: {status: late, unchanged: true}}
    - id: child-is-late
      deliver: {to: child, outcome: completed, result: {n: 7}}
      expect: {status: late, unchanged: true}
    - {id: next-succeeds, deliver: {to: next, outcome: success, result: {n: 1}}, expect: {status: applied}}
    - {id: end, settle: true, expect: {}}
  windows:
    - from: fetch-starts
      through: end
      counts:
        - {match: {kind: output-start, path: sub}, exactly: 1}
        - {match: {kind: outputs, path: sub, value: {n: 7}}, exactly: 1}
expect:
  outcome: completed
  dispatched: {next: [{n: 7}]}

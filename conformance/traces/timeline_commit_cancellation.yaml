requirements: [commit.cancellation, commit.order]
why: A cancellation takes no effect until it can be committed.
requires_profiles: [durable-execution]
workfile:
  steps:
    - {id: nap, wait: 1h}
timeline:
  version: 2
  handles:
    nap: {kind: timer, path: nap, purpose: wait, occurrence: 1, generation: 0}
  operations:
    - {id: nap-starts, await: nap, expect: {}}
    - {id: blocked, storage: {available: false}, expect: {}}
    - {id: cancel, cancel: root, expect: {status: pending}}
    - id: settled
      settle: true
      expect: {snapshot: {runs: {root: active}}, retained: {terminal: {}, timers: {nap: {wait: {active: true}}}}}
    - {id: unblocked, storage: {available: true}, expect: {}}
    - {id: settled-2, settle: true, expect: {}}
    - {id: nap-is-late, expire: nap, expect: {status: late, unchanged: true}}
    - {id: end, settle: true, expect: {}}
expect:
  outcome: cancelled
  steps: {nap: cancelled}

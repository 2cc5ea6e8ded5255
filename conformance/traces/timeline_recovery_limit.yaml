requirements: [recovery.max, recovery.hold, recovery.operator, recovery.uncounted, resolve.refused]
why: After its automatic recoveries a run is held, and an authorized operator allows one more and no others.
requires_profiles: [durable-execution]
workfile:
  steps:
    - {id: ship, action: lab.look, on_fail: {recover: {max: 1, delay: 1m}}}
timeline:
  version: 2
  handles:
    ship: {kind: action, path: ship, attempt: 1, generation: 0}
    delay: {kind: timer, path: ship, purpose: recovery, occurrence: 1, generation: 1}
    ship1: {kind: action, path: ship, attempt: 1, generation: 1}
    delay2: {kind: timer, path: ship, purpose: recovery, occurrence: 1, generation: 2}
    ship2: {kind: action, path: ship, attempt: 1, generation: 2}
  operations:
    - {id: ship-starts, await: ship, expect: {}}
    - {id: settled, settle: true, expect: {}}
    - id: too-early
      recover: {scope: root, actor: ann, authorized: true}
      expect: {status: refused, reason: not-held, unchanged: true}
    - {id: ship-fails, deliver: {to: ship, outcome: failure, code: lab.busy}, expect: {status: applied}}
    - {id: delay-starts, await: delay, expect: {}}
    - {id: delay-fires, expire: delay, expect: {status: applied}}
    - {id: ship1-starts, await: ship1, expect: {}}
    - {id: ship1-fails, deliver: {to: ship1, outcome: failure, code: lab.busy}, expect: {status: applied}}
    - id: settled-2
      settle: true
      expect: {snapshot: {runs: {root: held}, steps: {ship: failed}}, retained: {recovery: {to: 1, automatic_count: 1}}}
    - id: denied
      recover: {scope: root, actor: bob, authorized: false}
      expect: {status: refused, reason: unauthorized, unchanged: true}
    - {id: allowed, recover: {scope: root, actor: ann, authorized: true}, expect: {status: applied}}
    - id: delayed
      settle: true
      expect:
        snapshot: {runs: {root: active}, generations: {root: 1}}
        retained: {recovery: {to: 2, automatic_count: 1}}
    - {id: delay2-starts, await: delay2, expect: {}}
    - {id: delay2-fires, expire: delay2, expect: {status: applied}}
    - {id: ship2-starts, await: ship2, expect: {}}
    - {id: ship2-fails, deliver: {to: ship2, outcome: failure, code: lab.busy}, expect: {status: applied}}
    - {id: end, settle: true, expect: {retained: {recovery: {to: 2, automatic_count: 1}}}}
  windows:
    - from: ship-starts
      through: end
      counts:
        - {match: {kind: recovery, phase: decision}, exactly: 2}
        - {match: {kind: start, work: {kind: action}}, exactly: 3}
    - from: allowed
      through: delayed
      counts: [{match: {kind: start, work: {kind: action}}, exactly: 0}]
      ordered:
        - {kind: recovery-authorization, authorized: true}
        - {kind: recovery, phase: decision, scope: root, from: 1, to: 2, redo: [ship]}
        - {kind: start, work: {purpose: recovery}}
expect:
  outcome: held
  held_at: {step: ship, code: flow.recovery_exhausted}

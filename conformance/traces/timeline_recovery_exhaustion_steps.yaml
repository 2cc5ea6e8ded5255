requirements: [recovery.exhaustion_steps, recovery.on_exhausted]
why: With no recovery left the handler runs before the failure stands, and nothing is taken back.
requires_profiles: [durable-execution]
workfile:
  steps:
    - {id: hold, action: lab.pay, undo: {action: lab.refund, with: {id: "{{ hold.id }}"}}}
    - id: ship
      action: lab.look
      on_fail:
        recover:
          from: hold
          max: 1
          on_exhausted: {steps: [{id: tell, action: lab.echo, with: {value: "{{ error.code }}"}}], then: fail}
timeline:
  version: 2
  handles:
    hold: {kind: action, path: hold, attempt: 1, generation: 0}
    ship: {kind: action, path: ship, attempt: 1, generation: 0}
    undo: {kind: action, path: hold.(undo), attempt: 1, generation: 0}
    hold1: {kind: action, path: hold, attempt: 1, generation: 1}
    ship1: {kind: action, path: ship, attempt: 1, generation: 1}
    tell: {kind: action, path: ship.(on_exhausted).tell, attempt: 1, generation: 1}
  operations:
    - {id: hold-starts, await: hold, expect: {}}
    - {id: hold-succeeds, deliver: {to: hold, outcome: success, result: {id: h0}}, expect: {status: applied}}
    - {id: ship-starts, await: ship, expect: {}}
    - {id: ship-fails, deliver: {to: ship, outcome: failure, code: lab.busy}, expect: {status: applied}}
    - {id: undo-starts, await: undo, expect: {}}
    - {id: undo-succeeds, deliver: {to: undo, outcome: success, result: {id: r}}, expect: {status: applied}}
    - {id: hold1-starts, await: hold1, expect: {}}
    - {id: hold1-succeeds, deliver: {to: hold1, outcome: success, result: {id: h1}}, expect: {status: applied}}
    - {id: ship1-starts, await: ship1, expect: {}}
    - {id: ship1-fails, deliver: {to: ship1, outcome: failure, code: lab.declined}, expect: {status: applied}}
    - {id: tell-starts, await: tell, expect: {snapshot: {runs: {root: active}}}}
    - {id: tell-succeeds, deliver: {to: tell, outcome: success, result: null}, expect: {status: applied}}
    - id: end
      settle: true
      expect:
        snapshot: {bindings: {hold: {id: h1}}}
        retained:
          operations: {ship.(on_exhausted).tell@1#1: {arguments: {value: lab.declined}}}
          terminal: {root: {code: lab.declined}}
  windows:
    - from: ship1-fails
      through: end
      counts:
        - {match: {kind: recovery}, exactly: 0}
        - {match: {kind: remove}, exactly: 0}
        - {match: {kind: start, work: {kind: action, path: hold.(undo)}}, exactly: 0}
expect:
  outcome: failed
  code: lab.declined

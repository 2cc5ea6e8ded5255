requirements: [reconcile.steps, reconcile.no_effect, reconcile.effect, late.ignored]
why: A write is tried again only once it is known not to have happened, and is not once it is known to have.
requires_profiles: [durable-execution]
workfile:
  steps:
    - id: pay
      action: lab.pay
      retry: 2
      on_unknown:
        reconcile: {steps: [{id: seen, action: lab.look}], happened: "{{ seen.n > 0 }}", result: {id: "found-{{ seen.n }}"}}
  outputs: {id: "{{ pay.id }}"}
timeline:
  version: 2
  handles:
    pay: {kind: action, path: pay, attempt: 1, generation: 0}
    seen: {kind: action, path: pay.(reconcile).seen, attempt: 1, generation: 0}
    second: {kind: action, path: pay, attempt: 2, generation: 0}
    seen2: {kind: action, path: pay.(reconcile).seen, attempt: 2, generation: 0}
  operations:
    - {id: pay-starts, await: pay, expect: {}}
    - {id: pay-is-lost, deliver: {to: pay, outcome: unknown, code: flow.action_ambiguous}, expect: {status: applied}}
    - {id: seen-starts, await: seen, expect: {}}
    - {id: asking, settle: true, expect: {}}
    - {id: seen-succeeds, deliver: {to: seen, outcome: success, result: {n: 0}}, expect: {status: applied}}
    - {id: second-starts, await: second, expect: {}}
    - {id: settled, settle: true, expect: {}}
    - id: pay-is-late
      deliver: {to: pay, outcome: success, result: {id: own}}
      expect: {status: late, unchanged: true}
    - id: second-is-lost
      deliver: {to: second, outcome: unknown, code: flow.action_ambiguous}
      expect: {status: applied}
    - {id: seen2-starts, await: seen2, expect: {}}
    - {id: seen2-succeeds, deliver: {to: seen2, outcome: success, result: {n: 4}}, expect: {status: applied}}
    - {id: settled-2, settle: true, expect: {}}
    - id: second-is-late
      deliver: {to: second, outcome: success, result: {id: own}}
      expect: {status: late, unchanged: true}
    - id: end
      settle: true
      expect:
        snapshot:
          attempts:
            pay@0#1: {outcome: unknown, code: flow.action_ambiguous}
            pay@0#2: {outcome: unknown, code: flow.action_ambiguous}
  windows:
    - {from: pay-starts, through: asking, counts: [{match: {kind: start, work: {kind: action, path: pay}}, exactly: 1}]}
    - from: pay-starts
      through: end
      counts:
        - {match: {kind: start, work: {kind: action, path: pay}}, exactly: 2}
        - {match: {kind: state, area: runs, path: root, value: held}, exactly: 0}
expect:
  outcome: completed
  outputs: {id: found-4}

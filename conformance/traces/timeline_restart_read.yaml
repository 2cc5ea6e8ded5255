requirements: [restart.restores, restart.read, restart.budgets, restart.deadline, retry.delay]
why: Across two crashes a write is not repeated, a read in flight costs no attempt, and used attempts stay used.
requires_profiles: [durable-execution]
workfile:
  steps:
    - {id: pay, action: lab.pay, with: {n: 5}}
    - {id: look, action: lab.look, timeout: 1h, retry: {attempts: 3, delay: 10s, backoff: 3, max_delay: 25s}}
timeline:
  version: 2
  handles:
    pay: {kind: action, path: pay, attempt: 1, generation: 0}
    first: {kind: action, path: look, attempt: 1, generation: 0}
    delay: {kind: timer, path: look, purpose: retry, occurrence: 1, generation: 0}
    second: {kind: action, path: look, attempt: 2, generation: 0}
    delay2: {kind: timer, path: look, purpose: retry, occurrence: 2, generation: 0}
    third: {kind: action, path: look, attempt: 3, generation: 0}
  operations:
    - {id: pay-starts, await: pay, expect: {}}
    - {id: pay-succeeds, deliver: {to: pay, outcome: success, result: {id: p}}, expect: {status: applied}}
    - {id: first-starts, await: first, expect: {}}
    - {id: first-fails, deliver: {to: first, outcome: failure, code: lab.busy}, expect: {status: applied}}
    - {id: delay-starts, await: delay, expect: {}}
    - {id: settled, settle: true, expect: {}}
    - id: crash
      interrupt: process-loss
      expect:
        retained:
          operations: {pay@0#1: {action: lab.pay, arguments: {n: 5}, dispatch: succeeded, result: {id: p}}}
          timers: {look: {retry: {delay_ms: 10000, active: true}}}
    - {id: restored, restore: {from: crash}, expect: {status: restored, unchanged: true}}
    - {id: resumed, settle: true, expect: {}}
    - {id: delay-fires, expire: delay, expect: {status: applied}}
    - {id: second-starts, await: second, expect: {}}
    - {id: settled-2, settle: true, expect: {}}
    - {id: crash-2, interrupt: process-loss, expect: {}}
    - {id: restored-2, restore: {from: crash-2}, expect: {status: restored}}
    - {id: second-fails, deliver: {to: second, outcome: failure, code: lab.busy}, expect: {status: applied}}
    - {id: delay2-starts, await: delay2, expect: {retained: {timers: {look: {retry: {delay_ms: 25000}}}}}}
    - {id: delay2-fires, expire: delay2, expect: {status: applied}}
    - {id: third-starts, await: third, expect: {}}
    - {id: third-fails, deliver: {to: third, outcome: failure, code: lab.declined}, expect: {status: applied}}
    - {id: end, settle: true, expect: {}}
  windows:
    - from: restored
      through: resumed
      counts: [{match: {kind: start}, exactly: 0}, {match: {kind: step-start}, exactly: 0}]
    - from: pay-starts
      through: end
      counts:
        - {match: {kind: start, work: {kind: action, path: pay}}, exactly: 1}
        - {match: {kind: start, work: {kind: action, path: look, attempt: 1}}, exactly: 1}
        - {match: {kind: start, work: {purpose: construct-timeout}}, exactly: 1}
expect:
  outcome: failed
  code: lab.declined

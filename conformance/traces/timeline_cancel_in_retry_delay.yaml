requirements: [cancel.run, cancel.cutoff, timer.released]
why: After a cancellation neither the retry's timer nor the step's starts an attempt or a handler.
requires_profiles: [durable-execution]
workfile:
  steps:
    - id: look
      action: lab.look
      timeout: 1h
      retry: {attempts: 2, delay: 1m}
      catch: [{steps: [{id: mend, action: lab.look}]}]
      on_fail: continue
    - {id: next, set: 1}
timeline:
  version: 1
  handles:
    first: {kind: action, path: look, attempt: 1}
    delay: {kind: timer, path: look, purpose: retry, occurrence: 1}
    bound: {kind: timer, path: look, purpose: construct-timeout, occurrence: 1}
  operations:
    - {id: first-starts, await: first, expect: {}}
    - {id: first-fails, deliver: {to: first, outcome: failure, code: lab.busy}, expect: {status: applied}}
    - {id: delay-starts, await: delay, expect: {}}
    - {id: settled, settle: true, expect: {}}
    - {id: cancel, cancel: root, expect: {}}
    - {id: settled-2, settle: true, expect: {}}
    - {id: delay-is-late, expire: delay, expect: {status: late, unchanged: true}}
    - {id: bound-is-late, expire: bound, expect: {status: late, unchanged: true}}
    - id: end
      settle: true
      expect:
        retained:
          look#1: {outcome: failure, code: lab.busy, effect: none}
          releases: {delay: true, bound: true}
          terminal: {ambiguity: none}
  windows:
    - from: cancel
      through: end
      after: {kind: cancel-effective, path: root}
      counts:
        - {match: {kind: start}, exactly: 0}
        - {match: {kind: step-start}, exactly: 0}
        - {match: {kind: output-start}, exactly: 0}
expect:
  outcome: cancelled
  steps: {look: cancelled, next: not_run}

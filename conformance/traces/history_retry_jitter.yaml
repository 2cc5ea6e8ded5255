requirements: [replay.recorded_time, replay.continue]
why: Any permitted jitter is recorded, and every replay keeps the delay that was chosen.
requires_profiles: [durable-execution, replay]
workfile:
  steps:
    - {id: look, action: lab.look, with: {n: 1}, retry: {attempts: 3, delay: 10s, backoff: 3, jitter: 0.5}}
actions:
  - {step: look, outcome: failure, code: lab.busy}
  - {step: look, outcome: failure, code: lab.busy}
  - {step: look, outcome: success, result: {n: 2}}
expect: {outcome: completed, steps: {look: succeeded}, dispatched: {look: 3}}
history:
  version: 1
  at: terminal
  expect:
    facts:
      codes: {"look@0#1": lab.busy, "look@0#2": lab.busy}
      dispatch: {"look@0#1": failed, "look@0#2": failed, "look@0#3": succeeded}
      contexts: {"look@0#3": {attempts: 3}}
      timers:
        "look@0#retry-2": {active: false, identity: {kind: timer, path: look, purpose: retry, occurrence: 2, generation: 0}}
    ranges:
      - {path: [facts, timers, "look@0#retry-1", delay_ms], min: 5000, max: 10000}
      - {path: [facts, timers, "look@0#retry-2", delay_ms], min: 15000, max: 30000}
  operations:
    - {id: show, operation: reconstruct, expect: {status: reconstructed}}
    - {id: check, operation: reevaluate, expect: {status: matched, evaluations: [{boundary: "look@0#3", value: '{"n":1}'}]}}
    - id: again
      operation: continue
      expect:
        status: continued
        decisions:
          - {kind: reuse, boundary: "look@0#1"}
          - {kind: reuse, boundary: "look@0#retry-1"}
          - {kind: reuse, boundary: "look@0#2"}
          - {kind: reuse, boundary: "look@0#retry-2"}
          - {kind: reuse, boundary: "look@0#3"}

requirements: [replay.timers, replay.recorded_time, replay.live]
why: A retry's delay keeps its jitter, and the next attempt has the next number.
requires_profiles: [durable-execution, replay]
workfile:
  steps:
    - {id: look, action: lab.look, with: {n: 1}, retry: {attempts: 2, delay: 10s, jitter: 0.5}}
timeline:
  version: 2
  handles:
    first: {kind: action, path: look, attempt: 1, generation: 0}
    delay: {kind: timer, path: look, purpose: retry, occurrence: 1, generation: 0}
    second: {kind: action, path: look, attempt: 2, generation: 0}
  operations:
    - {id: first_sent, await: first, expect: {}}
    - {id: first_answered, deliver: {to: first, outcome: failure, code: lab.busy}, expect: {status: applied}}
    - {id: asleep, await: delay, expect: {}}
    - {id: awake, expire: delay, expect: {status: applied}}
    - {id: second_sent, await: second, expect: {}}
    - {id: second_answered, deliver: {to: second, outcome: success, result: {n: 2}}, expect: {status: applied}}
    - {id: end, settle: true, expect: {}}
expect: {outcome: completed, steps: {look: succeeded}}
history:
  version: 1
  at: asleep
  expect:
    facts: {timers: {"look@0#retry-1": {active: true}}}
    ranges: [{path: [facts, timers, "look@0#retry-1", delay_ms], min: 5000, max: 10000}]
  operations:
    - id: wake
      operation: continue
      timers: ["look@0#retry-1"]
      actions: [{boundary: "look@0#2", outcome: failure, code: lab.declined}]
      expect:
        status: continued
        decisions:
          - {kind: reuse, boundary: "look@0#1"}
          - {kind: reuse, boundary: "look@0#retry-1"}
          - {kind: live, boundary: "look@0#retry-1", complete: true}
        effects:
          - {kind: retry, boundary: "look@0#retry-1", after: 3}
          - {kind: action, boundary: "look@0#2", arguments: '{"n":1}', after: 3}
        state: {facts: {runs: {root: failed}, codes: {look: lab.declined}}}

why: Each interval of a repeat is a timer of its own, which is reused and never waited for again.
requirements: [replay.recorded_time, replay.continue]
requires_profiles: [durable-execution, replay]
workfile:
  steps:
    - {id: poll, repeat: {max: 3, interval: 5s, steps: [{id: n, set: 1}]}}
expect: {outcome: completed, steps: {poll: succeeded}}
history:
  version: 1
  at: terminal
  expect:
    facts:
      timers:
        "poll@0#wait": {active: false, delay_ms: 5000}
        "poll@0#wait-2": {active: false, delay_ms: 5000, identity: {occurrence: 2}}
  operations:
    - {id: check, operation: reevaluate, expect: {status: matched}}
    - id: again
      operation: continue
      expect: {status: continued, decisions: [{kind: reuse, boundary: "poll@0#wait"}, {kind: reuse, boundary: "poll@0#wait-2"}]}

requirements: [replay.recorded_endings]
why: A cancelled run replays to its cancellation, and no further.
requires_profiles: [durable-execution, replay]
workfile:
  steps:
    - {id: pause, wait: 1h}
    - {id: pay, action: lab.pay, with: {n: 1}}
cancel_after: pause
expect: {outcome: cancelled, steps: {pause: cancelled, pay: not_run}}
history:
  version: 1
  at: terminal
  expect: {facts: {dispatch: {}, timers: {"pause@0#wait": {active: false, delay_ms: 3600000}}}}
  operations:
    - {id: show, operation: reconstruct, expect: {status: reconstructed}}
    - {id: check, operation: reevaluate, expect: {status: matched, evaluations: [{boundary: "pause@0#wait", value: '{"delay_ms":3600000}'}]}}

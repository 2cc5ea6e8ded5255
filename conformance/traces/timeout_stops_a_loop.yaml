why: The bound passes during a repeat's interval, so the next pass never starts.
requirements: [timeout.step]
requires_profiles: []
workfile:
  steps:
    - id: poll
      timeout: 1h
      repeat: {steps: [{id: a, action: lab.look}], until: "{{ a.n > 0 }}", max: 9, interval: 2h}
actions:
  - {step: "poll[0].a", outcome: success, result: {n: 0}}
  - {step: "poll[1].a", outcome: success, result: {n: 1}}
deadlines: [poll]
expect:
  outcome: failed
  code: flow.timeout
  steps: {poll: failed, "poll[0].a": succeeded, "poll[1].a": not_run}
  codes: {poll: flow.timeout}
  dispatched: {"poll[1].a": 0}

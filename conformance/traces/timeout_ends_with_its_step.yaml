why: The timeout of a step that has succeeded does not fire during a later one.
requirements: [timer.released, timeout.step]
requires_profiles: []
workfile:
  steps:
    - {id: a, action: lab.look, timeout: 1m}
    - {id: rest, wait: 1h}
actions:
  - {step: a, outcome: success, result: {n: 1}}
deadlines: [a]
expect:
  outcome: completed
  steps: {a: succeeded, rest: succeeded}

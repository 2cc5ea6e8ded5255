why: A stop without a result gives an empty map, and not the outputs.
requirements: [stop.default_result]
requires_profiles: []
workfile:
  steps:
    - {id: out, stop: enough}
  outputs: {n: 1}
expect:
  outcome: stopped
  steps: {out: succeeded}
  outputs: {}

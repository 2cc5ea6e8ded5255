why: A Workfile without outputs gives an empty map, and none of its bindings.
requirements: [run.outputs]
requires_profiles: []
workfile:
  steps:
    - {id: a, set: 1}
expect:
  outcome: completed
  steps: {a: succeeded}
  outputs: {}

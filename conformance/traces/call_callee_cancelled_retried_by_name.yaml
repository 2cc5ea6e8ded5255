why: A retry that names flow.cancelled starts the child again.
requirements: [call.cancelled_retry]
capability: wf.composition
requires_profiles: []
files:
  child.yaml: "{steps: [{id: rest, wait: 1h}], outputs: {n: 1}}"
workfile:
  steps:
    - {id: c, call: child.yaml, retry: {attempts: 2, on: [flow.cancelled]}}
cancel_after: {at: c, only: callee}
expect:
  outcome: completed
  steps: {c: succeeded, c.rest: succeeded}
  bindings: {c: {n: 1}}

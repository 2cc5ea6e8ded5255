why: A grandchild's failure reaches the root with its code, its details and its whole path.
requirements: [call.failure, failure.origin]
capability: wf.composition
requires_profiles: []
files:
  middle.yaml: "steps: [{id: inner, call: leaf.yaml}, {id: after, set: 1}]"
  leaf.yaml: "steps: [{id: a, action: lab.look}]"
workfile:
  steps:
    - {id: c, call: middle.yaml, catch: [{result: ["{{ error.code }}", "{{ error.step }}", "{{ error.details }}"]}]}
actions:
  - {step: c.inner.a, outcome: failure, code: lab.busy, details: {left: 1}}
expect:
  outcome: completed
  steps: {c: succeeded, c.inner: failed, c.inner.a: failed, c.after: not_run}
  codes: {c: lab.busy, c.inner: lab.busy, c.inner.a: lab.busy}
  bindings: {c: [lab.busy, c.inner.a, {left: 1}]}

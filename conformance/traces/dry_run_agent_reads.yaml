why: An agent that may write but only reads succeeds. One whose prompt is suppressed is not asked.
requirements: [dry_run.agent, dry_run.dependents]
capability: wf.agent
requires_profiles: []
workfile:
  steps:
    - id: a
      agent: {prompt: Help., tools: [lab.look, lab.pay], output: {fields: {n: int}}, max_turns: 3}
    - {id: paid, action: lab.pay}
    - {id: b, agent: {prompt: "Check {{ paid.id }}.", tools: [lab.look], output: int}}
dry_run: true
agents:
  - {step: a, proposals: [{tool: lab.look, arguments: {}}, {result: {n: 1}}]}
  - {step: b, proposals: [{tool: lab.look, arguments: {}}, {result: 1}]}
actions:
  - {step: "a[0]", outcome: success, result: {n: 1}}
  - {step: "b[0]", outcome: success, result: {n: 1}}
expect:
  outcome: completed
  steps: {a: succeeded, paid: suppressed, b: suppressed}
  dispatched: {"a[0]": 1, "b[0]": 0}
  bindings: {a: {n: 1}}

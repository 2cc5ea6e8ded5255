why: The agent's handler has the failure first, and on_exhausted what that passes on.
requirements: [policy.precedence, recovery.exhaustion_steps]
capability: wf.agent
requires_profiles: [durable-execution]
workfile:
  steps:
    - id: a
      agent: {prompt: Help., tools: [lab.look, lab.pay], output: {fields: {n: int}}, max_turns: 3}
      catch: [{codes: [agent.tool_denied], steps: [{id: pass_on, fail: {code: my.own}}]}]
      on_fail:
        recover:
          max: 1
          on_exhausted: {steps: [{id: tell, action: lab.echo, with: {value: "{{ error.code }}"}}], then: fail}
agents:
  - {step: a, proposals: [{result: {n: text}}]}
  - {step: a, proposals: [{tool: lab.put, arguments: {}}]}
actions:
  - {step: a.(on_exhausted).tell, outcome: success, result: 1}
expect:
  outcome: failed
  code: my.own
  steps: {a: failed, a.(catch).pass_on: failed, a.(on_exhausted).tell: succeeded}
  codes: {a: my.own, a.(catch).pass_on: my.own}
  dispatched: {a.(on_exhausted).tell: [{value: my.own}]}

workfile:
  steps:
    - id: a
      agent: {prompt: Help., tools: [lab.look, lab.pay], output: {type: map, fields: {n: int}}, max_turns: 3}
      retry: 2
x-look: &look {tool: lab.look, arguments: {n: 1}}
x-looked: &looked {step: "a[0]", outcome: success, result: {n: 1}}
cases:
  - name: tool calls are steps, with the agent's retry
    agents: [{step: a, proposals: [*look, {tool: lab.pay}, {result: {n: 2}}]}]
    actions:
      - {step: "a[0]", outcome: failure, code: lab.busy}
      - *looked
      - {step: "a[1]", outcome: success, result: {id: x}}
    expect: {outcome: completed, bindings: {a: {n: 2}}}

  - name: a tool that is not declared
    agents: [{step: a, proposals: [{tool: lab.put}]}]
    expect: {outcome: failed, codes: {a: agent.tool_denied}}

  - name: arguments that do not fit
    agents: [{step: a, proposals: [{tool: lab.look, arguments: {n: one}}]}]
    expect: {outcome: failed, codes: {a: agent.invalid_arguments}}

  - name: a result that does not fit
    agents: [{step: a, proposals: [{result: {n: 1.0}}]}]
    expect: {outcome: failed, codes: {a: agent.invalid_result}}

  - name: too many turns
    agents: [{step: a, proposals: [*look, *look, *look, {result: {n: 1}}]}]
    actions: [*looked, {<<: *looked, step: "a[1]"}, {<<: *looked, step: "a[2]"}]
    expect: {outcome: failed, codes: {a: agent.max_turns}}

  - name: a tool's unknown outcome holds the run
    agents: [{step: a, proposals: [{tool: lab.pay}, {result: {n: 1}}]}]
    actions: [{step: "a[0]", outcome: unknown}]
    expect: {outcome: held, held_at: {step: "a[0]"}}

  - name: a dry run invents no response for a write
    dry_run: true
    agents: [{step: a, proposals: [*look, {tool: lab.pay}, {result: {n: 1}}]}]
    actions: [*looked]
    expect: {outcome: completed, steps: {a: suppressed}}

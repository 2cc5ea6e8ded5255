requirements: [code.document.policy]
why: Policies on kinds of step that do not take them.
capability: wf.agent
validator_claims: {profiles: [durable-execution]}
workfile:
  steps:
    - {id: a, set: 1, retry: 3}
    - {id: b, repeat: {max: 1, steps: []}, on_unknown: fail, undo: {action: shop.tag}, connection: main}
    - {id: c, agent: {prompt: Hi, model: small}, on_unknown: {reconcile: {happened: true}}}
expect: [document.policy]
x-errors: 5

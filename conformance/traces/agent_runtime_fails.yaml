why: A model that cannot be asked is asked again under the agent's retry, and without one fails the step.
requirements: [agent.policy]
capability: wf.agent
requires_profiles: []
workfile:
  steps:
    - {id: again, agent: {prompt: Help., output: int}, retry: 2}
    - {id: once, agent: {prompt: Help., output: int}}
agents:
  - {step: again, proposals: [{result: 1}]}
  - {step: once, proposals: [{result: 2}]}
actions:
  - {step: again, outcome: failure, code: agent.runtime}
  - {step: once, outcome: failure, code: agent.runtime}
expect:
  outcome: failed
  code: agent.runtime
  steps: {again: succeeded, once: failed}
  codes: {once: agent.runtime}
  bindings: {again: 1}

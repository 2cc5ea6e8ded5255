why: A fault in the prompt asks no model, and a handler of any failure leaves it.
requirements: [catch.fault]
capability: wf.agent
requires_profiles: []
workfile:
  inputs: {zero: {type: int, default: 0}}
  steps:
    - id: a
      agent: {prompt: "Share {{ 1 // inputs.zero }}.", tools: [lab.look], output: int}
      catch: [{result: -1}]
agents:
  - {step: a, proposals: [{tool: lab.look, arguments: {}}, {result: 1}]}
actions:
  - {step: "a[0]", outcome: success, result: {n: 1}}
expect:
  outcome: failed
  code: fault.division
  steps: {a: failed}
  codes: {a: fault.division}
  dispatched: {"a[0]": 0}

requirements: [validation.type.fields]
why: An agent's result has the type of its output.
capability: wf.agent
workfile:
  steps:
    - id: triage
      agent:
        prompt: Is order A1 paid?
        model: small
        tools: [shop.find]
        output: {fields: {paid: bool}}
      on_unknown: fail
      retry: 2
    - {id: done, when: "{{ triage.paid }}", stop: paid}
expect: []

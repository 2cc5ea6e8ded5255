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

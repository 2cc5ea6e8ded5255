why: A fault in a template is fault.template, with its own code in the details.
requirements: [fault.template]
capability: wf.template
requires_profiles: []
files:
  share.txt: "{{ 1 // inputs.n }}"
inputs: {n: 0}
workfile:
  inputs: {n: int}
  steps:
    - id: caught
      template: share.txt
      catch:
        - {codes: [fault.template], result: "{{ error.details.code }}"}
    - {id: uncaught, template: share.txt}
expect:
  outcome: failed
  steps: {caught: succeeded, uncaught: failed}
  bindings: {caught: fault.division}
  codes: {uncaught: fault.template}

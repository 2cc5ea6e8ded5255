why: A fault in a template is fault.template, with the cause in its details, and a handler of any failure leaves it.
requirements: [template.render, catch.fault]
capability: wf.template
requires_profiles: []
files:
  list.txt: |
    {{ title }}
    {% for n in numbers %}
    - {{ 6 // n }}
    {% endfor %}
workfile:
  steps:
    - {id: title, set: Shares}
    - id: named
      template: list.txt
      with: {numbers: [0]}
      catch:
        - {codes: [fault.division], result: wrong}
        - {codes: [fault.template], result: "{{ error.details.code }}"}
    - {id: bad, template: list.txt, with: {numbers: [0]}, catch: [{result: wrong}]}
    - {id: after, set: 1}
expect:
  outcome: failed
  code: fault.template
  steps: {title: succeeded, named: succeeded, bad: failed, after: not_run}
  codes: {named: fault.template, bad: fault.template}
  bindings: {named: fault.division}

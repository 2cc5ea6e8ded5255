why: A template sees the names of its step's scope, and those under `with`.
requirements: [template.render]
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
    - {id: text, template: list.txt, with: {numbers: [2, 3]}}
expect:
  outcome: completed
  steps: {title: succeeded, text: succeeded}
  bindings: {text: "Shares\n- 3\n- 2\n"}

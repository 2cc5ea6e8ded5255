why: A template's blocks go over lists and keys, take the lines that they are alone on, and escape nothing.
requirements: [expr.template.text, expr.template.lines, expr.template.unescaped, expr.template.for]
capability: wf.template
requires_profiles: []
files:
  one.txt: "{{ 1 }}"
  blocks.txt: |
    {# A comment. #}
    {% for n in [1, 2, 3] %}
      {% if n == 1 %}
    {{ '<a>' }}
      {% elif n == 2 %}
    {{ '<b>' | html_escape }}
      {% else %}
    c{# Not alone. #}
      {% endif %}
    {% endfor %}
    {% for key in {b: 1, a: 2} %}{{ key }}{% endfor %}
    {% raw %}{{ kept }}{% endraw %}
workfile:
  steps:
    - {id: one, template: one.txt}
    - {id: blocks, template: blocks.txt}
expect:
  outcome: completed
  steps: {one: succeeded, blocks: succeeded}
  bindings:
    one: "1"
    blocks: "<a>\n&lt;b&gt;\nc\nab\n{{ kept }}\n"

requirements: [validation.narrowing.conditional]
why: A template sees earlier steps, and its if rules out null.
capability: wf.template
workfile:
  steps:
    - {id: look, action: shop.find, with: {order: A1}}
    - {id: letter, template: letter.txt, with: {greeting: Hello}}
  outputs: {loud: "{{ letter | upper }}"}
files:
  letter.txt: |
    {{ greeting }}
    {% for line in look.lines %}
    {{ line.sku }} x {{ line.count }}
    {% endfor %}
    {% if look.refund != null %}{{ look.refund.id }}{% endif %}
expect: []

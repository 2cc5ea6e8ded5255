why: A template that was saved with CRLF renders as one with LF does.
requirements: [expr.template.lines, expr.template.crlf]
capability: wf.template
requires_profiles: []
files:
  crlf.txt: "{% if true %}\r\na\r\n{% endif %}\r\nb\r\n"
workfile:
  steps: [{id: t, template: crlf.txt}]
expect:
  outcome: completed
  steps: {t: succeeded}
  bindings: {t: "a\nb\n"}

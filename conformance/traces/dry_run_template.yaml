why: A template is suppressed by a name in its text, even in a block that is not taken, or by its `with`.
requirements: [dry_run.template, dry_run.conservative]
capability: wf.template
requires_profiles: []
files:
  plain.txt: "n is {{ n }}"
  receipt.txt: "{% if not run.dry_run %}{{ paid.id }}{% endif %}"
workfile:
  steps:
    - {id: paid, action: lab.pay}
    - {id: free, template: plain.txt, with: {n: 1}}
    - {id: given, template: plain.txt, with: {n: "{{ paid.id }}"}}
    - {id: named, template: receipt.txt}
dry_run: true
expect:
  outcome: completed
  steps: {paid: suppressed, free: succeeded, given: suppressed, named: suppressed}
  bindings: {free: n is 1}

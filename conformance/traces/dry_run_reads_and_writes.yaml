why: Reads are carried out. Writes of every kind are not, nor is what depends on one, however indirectly.
requirements: [dry_run.reads, dry_run.writes, dry_run.dependents, dry_run.outputs]
requires_profiles: []
workfile:
  steps:
    - {id: look, action: lab.look}
    - {id: pay, action: lab.pay, with: {n: "{{ look.n }}"}}
    - {id: put, action: lab.put}
    - {id: charge, action: lab.charge}
    - {id: label, set: "paid {{ pay.id }}"}
    - {id: tell, action: lab.echo, with: {value: "{{ label }}"}}
    - {id: again, action: lab.look, with: {n: "{{ look.n }}"}}
  outputs: {seen: "{{ again.n }}", paid: "{{ pay.id }}", mixed: ["{{ look.n }}", "{{ put.id }}"], dry: "{{ run.dry_run }}"}
dry_run: true
actions:
  - {step: look, outcome: success, result: {n: 1}}
  - {step: pay, outcome: success, result: {id: x}}
  - {step: tell, outcome: success, result: 1}
  - {step: again, outcome: success, result: {n: 2}}
expect:
  outcome: completed
  steps:
    look: succeeded
    pay: suppressed
    put: suppressed
    charge: suppressed
    label: suppressed
    tell: suppressed
    again: succeeded
  dispatched: {look: 1, pay: 0, put: 0, charge: 0, tell: 0, again: 1}
  outputs: {seen: 2, paid: null, mixed: null, dry: true}

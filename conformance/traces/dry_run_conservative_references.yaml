why: A name counts wherever it is written, though evaluation would not have reached it.
requirements: [dry_run.conservative]
requires_profiles: []
workfile:
  steps:
    - {id: paid, action: lab.pay}
    - {id: a, set: "{{ 1 if run.dry_run else (paid.id | length) }}"}
    - {id: b, set: "{{ run.dry_run or paid.id == 'x' }}"}
    - {id: c, set: "{{ 0 | range | each(paid.id) }}"}
dry_run: true
expect:
  outcome: completed
  steps: {paid: suppressed, a: suppressed, b: suppressed, c: suppressed}

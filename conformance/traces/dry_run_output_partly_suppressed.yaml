why: An output of which only a part is suppressed is null as a whole.
requirements: [dry_run.outputs]
requires_profiles: []
workfile:
  steps: [{id: save, action: lab.pay}]
  outputs:
    mixed: {plain: 1, saved: "{{ save.id }}"}
    plain: {n: 1}
dry_run: true
expect:
  outcome: completed
  steps: {save: suppressed}
  outputs: {mixed: null, plain: {n: 1}}

why: A call to a runbook is suppressed whole.
requirements: [dry_run.waits]
capability: wf.composition
requires_profiles: []
files:
  notes.md: "Nothing but text.\n"
workfile:
  steps:
    - {id: c, call: notes.md}
dry_run: true
expect:
  outcome: completed
  steps: {c: suppressed}

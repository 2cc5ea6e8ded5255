why: An empty list has no pass, and binds no items.
requirements: [for_each.items]
requires_profiles: []
workfile:
  steps:
    - {id: scan, for_each: {in: [], as: n, steps: [{id: check, action: lab.look}]}}
expect:
  outcome: completed
  steps: {scan: succeeded, "scan[0].check": not_run}
  bindings: {scan: {items: []}}

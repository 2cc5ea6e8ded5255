why: Each pass has its own path and item, and gives its steps' results by ID.
requirements: [for_each.items, body.result]
requires_profiles: []
workfile:
  steps:
    - id: scan
      for_each: {in: [5, 6], as: n, steps: [{id: check, action: lab.look, with: {n: "{{ n }}"}}]}
actions:
  - {step: "scan[0].check", outcome: success, result: {n: 50}}
  - {step: "scan[1].check", outcome: success, result: {n: 60}}
expect:
  outcome: completed
  steps: {scan: succeeded, "scan[0].check": succeeded, "scan[1].check": succeeded, "scan[2].check": not_run}
  bindings: {"scan.items[0].check": {n: 50}, scan: {items: [{check: {n: 50}}, {check: {n: 60}}]}}
  dispatched: {"scan[0].check": [{n: 5}], "scan[1].check": [{n: 6}]}

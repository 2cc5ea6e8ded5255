why: The source of a suppressed write is still read, and a read whose source is suppressed is not.
requirements: [dry_run.source]
capability: wf.action-source
requires_profiles: []
workfile:
  steps:
    - {id: a, action: lab.pay, source: {action: lab.look}, with: {n: "{{ source.n }}"}}
    - {id: b, action: lab.look, source: {action: lab.look, with: {n: "{{ a.id | length }}"}}, with: {n: "{{ source.n }}"}}
    - {id: c, action: lab.look, source: {action: lab.look}, with: {n: "{{ source.n }}"}}
dry_run: true
actions:
  - {step: a.(source), outcome: success, result: {n: 1}}
  - {step: b.(source), outcome: success, result: {n: 1}}
  - {step: c.(source), outcome: success, result: {n: 2}}
  - {step: c, outcome: success, result: {n: 3}}
expect:
  outcome: completed
  steps: {a: suppressed, b: suppressed, c: succeeded}
  dispatched: {a: 0, a.(source): 1, b: 0, b.(source): 0, c: 1, c.(source): 1}

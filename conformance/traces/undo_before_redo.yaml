why: The undo has the first result, the redo replaces it, and the step before `from` is left alone.
requirements: [undo.order, undo.values, recovery.generation, recovery.from]
requires_profiles: [durable-execution]
workfile:
  steps:
    - {id: kept, action: lab.pay, undo: {action: lab.refund, with: {id: "{{ kept.id }}"}}}
    - {id: a, action: lab.pay, undo: {action: lab.refund, with: {id: "{{ a.id }}"}}}
    - {id: b, action: lab.echo, with: {value: "{{ a.id }}"}, on_fail: {recover: {from: a}}}
  outputs: {kept: "{{ kept.id }}", a: "{{ a.id }}"}
actions:
  - {step: kept, outcome: success, result: {id: k}}
  - {step: a, outcome: success, result: {id: first}}
  - {step: b, outcome: failure, code: lab.busy}
  - {step: a.(undo), outcome: success, result: {id: back}}
  - {step: a, outcome: success, result: {id: second}}
  - {step: b, outcome: success, result: 1}
expect:
  outcome: completed
  steps: {kept: succeeded, a: succeeded, b: succeeded}
  outputs: {kept: k, a: second}
  dispatched: {kept: 1, kept.(undo): 0, a: 2, a.(undo): [{id: first}], b: [{value: first}, {value: second}]}

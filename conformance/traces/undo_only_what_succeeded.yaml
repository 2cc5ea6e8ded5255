why: Each pass's write is undone with its own values, but not one that failed, was skipped or had its result from a handler.
requirements: [undo.order, undo.values]
requires_profiles: [durable-execution]
workfile:
  steps:
    - id: all
      on_fail: {recover: {max: 1, on_exhausted: fail}}
      for_each:
        in: [1, 2, 3, 4]
        as: n
        steps:
          - id: a
            when: "{{ n != 2 }}"
            action: lab.pay
            catch: [{codes: [lab.declined], result: {id: none}}]
            undo: {action: lab.refund, with: {id: "{{ a.id }} of {{ n }}"}}
actions:
  - {step: "all[0].a", outcome: success, result: {id: x}}
  - {step: "all[2].a", outcome: failure, code: lab.declined}
  - {step: "all[3].a", outcome: failure, code: lab.busy}
  - {step: "all[0].a.(undo)", outcome: success, result: {id: x}}
  - {step: "all[0].a", outcome: success, result: {id: y}}
  - {step: "all[2].a", outcome: success, result: {id: y}}
  - {step: "all[3].a", outcome: success, result: {id: y}}
expect:
  outcome: completed
  steps:
    all: succeeded
    "all[0].a": succeeded
    "all[1].a": skipped
    "all[2].a": succeeded
    "all[3].a": succeeded
  dispatched:
    "all[0].a.(undo)": [{id: x of 1}]
    "all[1].a.(undo)": 0
    "all[2].a.(undo)": 0
    "all[3].a.(undo)": 0

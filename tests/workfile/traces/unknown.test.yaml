x-unknown: &unknown {step: a, outcome: unknown}
x-paid: &paid {step: a, outcome: success, result: {id: x}}
x-reconcile: &reconcile
  reconcile:
    steps: [{id: seen, action: lab.look}]
    happened: "{{ seen.n > 0 }}"
    result: {id: found}
x-held: &held {outcome: held, held_at: {step: a, code: flow.action_ambiguous}}
cases:
  - name: no retry, handler or on_fail gets a write past its unknown outcome
    workfile: {steps: [{id: a, action: lab.pay, retry: 3, on_fail: continue, catch: [{result: {id: none}}]}]}
    actions: [*unknown, *paid]
    expect: *held

  - name: an inherent write is issued again
    workfile: {steps: [{id: a, action: lab.put, retry: 2}]}
    actions: [*unknown, *paid]
    expect: {outcome: completed}

  - name: a keyed write is issued again, whatever retry.on says
    workfile: {steps: [{id: a, action: lab.charge, retry: {attempts: 2, on: [lab.busy]}}]}
    actions: [*unknown, *paid]
    expect: {outcome: completed}

  - name: without a retry there is one attempt
    workfile: {steps: [{id: a, action: lab.charge}]}
    actions: [*unknown, *paid]
    expect: *held

  - name: failures and unknown outcomes share the budget
    workfile: {steps: [{id: a, action: lab.charge, retry: 2}]}
    actions: [{step: a, outcome: failure, code: lab.busy}, *unknown, *paid]
    expect: *held

  - name: an attempt that never arrives does not settle an earlier one
    workfile: {steps: [{id: a, action: lab.charge, retry: 2}]}
    actions: [*unknown, {step: a, outcome: failure, code: http.transport}]
    expect: *held

  - name: a refusal under the same key does
    workfile: {steps: [{id: a, action: lab.charge, retry: 2}]}
    actions: [*unknown, {step: a, outcome: failure, code: lab.declined}]
    expect: {outcome: failed, codes: {a: lab.declined}}

  - name: fail passes it to the handlers, and not to retry
    workfile:
      steps:
        - {id: a, action: lab.pay, retry: 2, on_unknown: fail, catch: [{result: {id: "{{ error.code }}"}}]}
    actions: [*unknown, *paid]
    expect: {outcome: completed, bindings: {a.id: flow.action_ambiguous}}

  - name: nor does the retry of an enclosing step repeat it
    workfile:
      steps: [{id: all, retry: 2, parallel: {branches: {one: [{id: a, action: lab.pay, on_unknown: fail}]}}}]
    actions: [{step: all.one.a, outcome: unknown}, {step: all.one.a, outcome: success, result: {id: x}}]
    expect: {outcome: failed, codes: {all: flow.action_ambiguous}}

  - name: nor one that a sibling's failure cut off
    workfile:
      steps:
        - {id: all, retry: 2, parallel: {branches: {one: [{id: a, action: lab.pay}], two: [{id: b, action: lab.look}]}}}
    actions: [{step: all.two.b, outcome: failure, code: lab.busy}]
    expect: {outcome: failed, steps: {all.one.a: cancelled}, codes: {all: lab.busy}}

  - name: abort passes every handler
    workfile: {steps: [{id: a, action: lab.pay, on_unknown: abort, on_fail: continue, catch: [{}]}, {id: b, set: 1}]}
    actions: [*unknown]
    expect: {outcome: failed, steps: {b: not_run}, codes: {a: flow.action_ambiguous}}

  - name: a write that its own timeout cuts off is unknown
    workfile: {steps: [{id: a, action: lab.pay, timeout: 1s}]}
    deadlines: [a]
    expect: *held

  - name: a read that its timeout cuts off fails
    workfile: {steps: [{id: a, action: lab.look, timeout: 1s}]}
    deadlines: [a]
    expect: {outcome: failed, codes: {a: flow.timeout}}

  - name: reconciled as done
    workfile: {steps: [{id: a, action: lab.pay, retry: 2, on_unknown: *reconcile}]}
    actions: [*unknown, {step: a.(reconcile).seen, outcome: success, result: {n: 1}}, *paid]
    expect: {outcome: completed, bindings: {a.id: found}}

  - name: reconciled as not done, twice
    workfile: {steps: [{id: a, action: lab.pay, retry: 3, timeout: 1h, on_unknown: *reconcile}]}
    actions:
      - *unknown
      - *unknown
      - *paid
      - {step: a.(reconcile).seen, outcome: success, result: {n: 0}}
      - {step: a.(reconcile).seen, outcome: success, result: {n: 0}}
    expect: {outcome: completed, bindings: {a.id: x}}

  - name: reconciled as not done, with no attempt left
    workfile: {steps: [{id: a, action: lab.pay, on_unknown: *reconcile}]}
    actions: [*unknown, {step: a.(reconcile).seen, outcome: success, result: {n: 0}}, *paid]
    expect: {outcome: failed, codes: {a: flow.attempts_exhausted}}

  - name: held where reconciling fails
    workfile: {steps: [{id: a, action: lab.pay, retry: 2, on_unknown: *reconcile}]}
    actions: [*unknown, {step: a.(reconcile).seen, outcome: failure, code: lab.busy}, *paid]
    expect: *held

  - name: a hold stops only its own branch
    workfile: {steps: [{id: p, parallel: {branches: {one: [{id: a, action: lab.pay}], two: [{id: b, wait: 1d}]}}}]}
    actions: [{step: p.one.a, outcome: unknown}]
    expect: {outcome: held, held_at: {step: p.one.a}, steps: {p.two.b: succeeded}}

  - name: held where it is said to have happened, and no result is found
    workfile:
      inputs: {found: {fields: {id: string}, nullable: true}}
      steps: [{id: a, action: lab.pay, on_unknown: {reconcile: {happened: true, result: "{{ inputs.found }}"}}}]
    actions: [*unknown]
    expect: *held

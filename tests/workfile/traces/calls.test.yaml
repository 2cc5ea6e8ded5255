x-fetched: &fetched {step: c.fetch, outcome: success}
x-handled: &handled
  inputs: {n: {type: int, default: 2}}
  steps:
    - id: c
      call: parts/child.yaml
      with: {n: "{{ inputs.n }}"}
      timeout: 1h
      catch: [{result: {half: -1, saved: 0, why: "{{ error.code }} at {{ error.step }}"}}]
  outputs: {c: "{{ c }}"}
workfile: *handled
cases:
  - name: a call binds the child's outputs
    actions: [*fetched, {step: c.save, outcome: success, result: {status: 201}}]
    expect: {outcome: completed, steps: {c.half: succeeded}, outputs: {c: {half: 3, saved: 201}}}

  - name: a child's fault is an ordinary failure of its caller's
    inputs: {n: 0}
    actions: [*fetched]
    expect: {outcome: completed, bindings: {c.why: fault.division at c.half}}

  - name: so is its abort
    actions: [*fetched, {step: c.save, outcome: unknown}]
    expect: {outcome: completed, codes: {c: flow.action_ambiguous}}

  - name: and its own cancellation
    cancel_after: {at: c, only: callee}
    expect: {outcome: completed, steps: {c.fetch: cancelled}, codes: {c: flow.cancelled}}

  - name: and the call's timeout
    deadlines: [c]
    expect: {outcome: completed, steps: {c.fetch: cancelled}, codes: {c: flow.timeout}}

  - name: cancelling the caller cancels the child
    cancel_after: c.fetch
    expect: {outcome: cancelled, steps: {c: cancelled, c.fetch: cancelled}}

  - name: a call is not retried over a write in doubt
    workfile: {steps: [{id: c, call: parts/child.yaml, retry: 2}]}
    actions: [*fetched, *fetched, {step: c.save, outcome: unknown}, {step: c.save, outcome: success}]
    expect: {outcome: failed, codes: {c: flow.action_ambiguous}}

  - name: a dry run keeps the suppression of each of a child's outputs
    workfile:
      steps:
        - {id: c, call: parts/child.yaml}
        - {id: fine, set: "{{ c.half }}"}
        - {id: not_fine, set: "{{ c.saved | default(0) }}"}
      outputs: {a: "{{ fine }}", b: "{{ not_fine }}"}
    dry_run: true
    actions: [*fetched]
    expect: {outcome: completed, steps: {c: succeeded, c.save: suppressed, not_fine: suppressed}, outputs: {a: 6, b: null}}

  - name: suppression follows references, taken or not, and is not null
    workfile:
      steps:
        - {id: a, action: lab.pay}
        - {id: b, set: "{{ 1 if true else (a.id | length) }}"}
        - {id: c, when: "{{ a == null }}", action: lab.look}
        - {id: d, repeat: {steps: [{id: w, action: lab.put}], until: "{{ w.id == 'x' }}", max: 2}}
        - {id: e, action: lab.look}
    dry_run: true
    actions: [{step: e, outcome: success, result: {n: 1}}]
    expect: {outcome: completed, steps: {a: suppressed, b: suppressed, c: suppressed, d: suppressed, e: succeeded}}

  - name: nor over a write whose result was of no use
    workfile: {steps: [{id: c, call: parts/child.yaml, retry: 2}]}
    actions: [*fetched, *fetched, {step: c.save, outcome: success, result: {status: [1]}}, {step: c.save, outcome: success}]
    expect: {outcome: failed, codes: {c: flow.invalid_result}}

  - name: nor after it was cancelled
    workfile: {steps: [{id: c, call: parts/child.yaml, retry: 2}]}
    cancel_after: {at: c, only: callee}
    expect: {outcome: failed, codes: {c: flow.cancelled}}

  - name: but it is over a write that is known not to have happened
    workfile: {steps: [{id: c, call: careful.yaml, retry: 2}]}
    files:
      careful.yaml: "steps: [{id: a, action: lab.pay, on_unknown: {reconcile: {happened: false, result: {id: x}}}}]"
    actions: [{step: c.a, outcome: unknown}, {step: c.a, outcome: success, result: {id: x}}]
    expect: {outcome: completed}

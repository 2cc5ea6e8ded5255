cases:
  - name: a retry takes an entry for each attempt, and waits for nothing
    workfile: {steps: [{id: a, action: lab.look, retry: {attempts: 3, delay: 1d, backoff: 2}}, {id: t, action: time.now}]}
    actions:
      - {step: a, outcome: failure, code: lab.busy}
      - {step: a, outcome: failure, code: lab.busy}
      - {step: a, outcome: success, result: {n: 1}}
    expect: {outcome: completed, bindings: {a.n: 1, t: "2026-01-04T00:00:00Z"}}

  - name: Retry-After is kept to beyond max_delay
    workfile: {steps: [{id: a, action: lab.look, retry: {attempts: 2, delay: 1s, max_delay: 1m}}, {id: t, action: time.now}]}
    actions:
      - {step: a, outcome: failure, code: lab.busy, retry_after_ms: 90000}
      - {step: a, outcome: success, result: {n: 1}}
    expect: {outcome: completed, bindings: {t: "2026-01-01T00:01:30Z"}}

  - name: only the codes under retry.on are retried
    workfile: {steps: [{id: a, action: lab.look, retry: {attempts: 3, on: [lab.busy]}}, {id: b, set: 1}]}
    actions:
      - {step: a, outcome: failure, code: lab.declined}
      - {step: a, outcome: success, result: {n: 1}}
    expect: {outcome: failed, steps: {a: failed, b: not_run}, codes: {a: lab.declined}}

  - name: the first handler that names the code replaces the result
    workfile:
      steps:
        - id: a
          action: lab.look
          catch:
            - {codes: [lab.declined], result: {n: 1}}
            - codes: [lab.*]
              steps: [{id: more, set: "{{ error.details.left + 1 }}"}]
              result: {n: "{{ more }}"}
    actions: [{step: a, outcome: failure, code: lab.busy, details: {left: 6}}]
    expect: {outcome: completed, steps: {a: succeeded, a.(catch).more: succeeded}, bindings: {a: {n: 7}}}

  - name: a handler's result must be one that the action could give
    workfile: {steps: [{id: a, action: lab.look, catch: [{result: "{{ error.details }}"}]}]}
    actions: [{step: a, outcome: failure, code: lab.busy, details: {n: text}}]
    expect: {outcome: failed, codes: {a: fault.type}}

  - name: a fault is taken only by a handler that names it
    workfile:
      inputs: {zero: {type: int, default: 0}}
      steps:
        - {id: a, set: "{{ 1 // inputs.zero }}", catch: [{codes: [fault.division], result: 0}]}
        - {id: b, set: "{{ 1 // inputs.zero }}", catch: [{result: 0}]}
    expect: {outcome: failed, steps: {a: succeeded, b: failed}, codes: {b: fault.division}}

  - name: a step that is skipped, or fails and is passed over, binds null
    workfile:
      steps:
        - {id: a, action: lab.look, on_fail: continue}
        - {id: b, when: "{{ a != null }}", set: "{{ a.n }}"}
      outputs: {n: "{{ b | default(-1) }}"}
    actions: [{step: a, outcome: failure, code: lab.busy}]
    expect: {outcome: completed, steps: {a: failed, b: skipped}, outputs: {n: -1}}

  - name: a result that breaks its contract fails the step, and the write is not repeated
    workfile: {steps: [{id: a, action: lab.pay, retry: 2}]}
    actions:
      - {step: a, outcome: success, result: {id: [1]}}
      - {step: a, outcome: success, result: {id: x}}
    expect: {outcome: failed, codes: {a: flow.invalid_result}}

  - name: a source feeds its action
    workfile: {steps: [{id: a, action: lab.pay, source: {action: lab.look}, with: {n: "{{ source.n }}"}}]}
    actions:
      - {step: a.(source), outcome: success, result: {n: 4}}
      - {step: a, with: {n: 4}, outcome: success, result: {id: x}}
    expect: {outcome: completed}

  - name: a timeout stops a loop between its passes
    workfile:
      steps:
        - id: poll
          timeout: 1h
          repeat: {steps: [{id: a, action: lab.look}], until: "{{ a.n > 0 }}", max: 9, interval: 1m}
    actions: [{step: "poll[0].a", outcome: success, result: {n: 0}}]
    deadlines: [poll]
    expect: {outcome: failed, steps: {"poll[0].a": succeeded, "poll[1].a": not_run}, codes: {poll: flow.timeout}}

  - name: a construct is retried whole
    workfile: {steps: [{id: all, retry: 2, for_each: {in: [1], as: n, steps: [{id: a, action: lab.look}]}}]}
    actions:
      - {step: "all[0].a", outcome: failure, code: lab.busy}
      - {step: "all[0].a", outcome: success, result: {n: 2}}
    expect: {outcome: completed, bindings: {"all.items[0].a.n": 2}}

  - name: cancelling ends the run
    workfile: {steps: [{id: a, set: 1}, {id: b, action: lab.look, catch: [{result: {n: 0}}]}, {id: c, set: 1}]}
    cancel_after: b
    expect: {outcome: cancelled, steps: {a: succeeded, b: cancelled, c: not_run}}

  - name: a recovery undoes and redoes until its limit
    workfile:
      steps:
        - {id: a, action: lab.pay, undo: {action: lab.put}}
        - {id: b, action: lab.look, on_fail: {recover: {from: a, max: 1, delay: 1h}}}
    actions:
      - {step: a, outcome: success, result: {id: x}}
      - {step: b, outcome: failure, code: lab.busy}
      - {step: a.(undo), outcome: success, result: {id: x}}
      - {step: a, outcome: success, result: {id: y}}
      - {step: b, outcome: failure, code: lab.busy}
    expect: {outcome: held, held_at: {step: b, code: flow.recovery_exhausted}, bindings: {a.id: y}}

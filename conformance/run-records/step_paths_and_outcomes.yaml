requirements: [records.step_lookup, records.step_outcome, records.steps, refusal.step_not_found]
why: Passes, cases and handlers are found by their exact paths, and what was not reached is not found.
capability: wf.run-records
workflows:
  main:
    steps:
      - id: scan
        for_each: {in: [5, 6], as: n, steps: [{id: check, set: "{{ n }}"}]}
      - id: pick
        route: {on: b, cases: {a: [{id: first, set: 1}], b: [{id: second, set: 2}]}, default: []}
      - {id: skip, when: false, set: 1}
      - {id: shrug, fail: {code: shop.closed}, on_fail: continue}
      - id: pay
        action: lab.pay
        catch: [{steps: [{id: note, set: "{{ error.code }}"}], result: {id: none}}]
      - {id: end, fail: {code: shop.empty, message: Nothing is left}}
      - {id: after, set: 1}
runs:
  r: {workflow: main, actions: [{step: pay, outcome: failure, code: lab.declined}]}
operations:
  - {id: go, operation: start, run: r, expect: {r: {outcome: failed, code: shop.empty}}}
  - {id: pass, operation: get-step, run: r, path: "scan[1].check", payloads: [{path: [binding], states: [present, not-recorded], value: "6"}]}
  - id: record
    operation: get-run
    run: r
    expect:
      steps:
        scan: {outcome: succeeded, attempts: null}
        pick: {outcome: succeeded, branch: b}
        pick.second: {outcome: succeeded}
        skip: {outcome: skipped, binding: null}
        shrug: {outcome: failed, code: shop.closed}
        pay: {outcome: succeeded, code: lab.declined, attempts: [{dispatch: failed, code: lab.declined}]}
        end: {outcome: failed, code: shop.empty}
    payloads: [{path: [message], states: [present, not-recorded]}]
  - id: handler
    operation: get-step
    run: r
    path: pay.(catch).note
    payloads: [{path: [binding], states: [present, not-recorded], value: '"lab.declined"'}]
  - {id: other_case, operation: get-step, run: r, path: pick.first, refusal: step-not-found}
  - {id: no_such_pass, operation: get-step, run: r, path: "scan[2].check", refusal: step-not-found}
  - {id: only_its_id, operation: get-step, run: r, path: check, refusal: step-not-found}
  - {id: a_prefix, operation: get-step, run: r, path: sca, refusal: step-not-found}
  - {id: unreached, operation: get-step, run: r, path: after, refusal: step-not-found}

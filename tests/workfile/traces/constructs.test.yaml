cases:
  - name: for_each keeps the order of its items
    workfile:
      steps:
        - id: all
          for_each:
            in: [3, 1, 2]
            as: n
            concurrency: 3
            steps: [{id: rest, wait: "{{ n }}s"}, {id: t, action: time.now}]
            result: "{{ t | format_time('%S') }}"
    expect: {outcome: completed, bindings: {all.items: ["03", "01", "02"]}}

  - name: a failure names its leaf, and later passes do not run
    workfile:
      steps:
        - id: all
          for_each: {in: [1, 2], as: n, steps: [{id: a, action: lab.look}, {id: b, set: 1}]}
          catch: [{result: "{{ error.step }}"}]
    actions: [{step: "all[0].a", outcome: failure, code: lab.busy}]
    expect: {outcome: completed, steps: {"all[0].b": not_run, "all[1].a": not_run}, bindings: {all: "all[0].a"}}

  - name: fail_fast cancels the siblings
    workfile: {steps: [{id: p, parallel: {branches: {one: [{id: a, wait: 1h}], two: [{id: b, fail: broken}]}}}]}
    expect: {outcome: failed, steps: {p.one.a: cancelled, p.two.b: failed, p: failed}}

  - name: without it they finish
    workfile:
      steps: [{id: p, parallel: {fail_fast: false, branches: {one: [{id: a, wait: 1h}], two: [{id: b, fail: {code: my.own}}]}}}]
    expect: {outcome: failed, steps: {p.one.a: succeeded}, codes: {p: my.own}}

  - name: a route binds its branch
    workfile:
      inputs: {version: string}
      steps:
        - {id: r, route: {on: "{{ inputs.version }}", cases: {3.1: [{id: a, set: 1}], 3.10: [{id: b, set: 2}]}}}
        - {id: none, route: {on: "{{ inputs.version }}", cases: {x: [{id: c, set: 1}]}}}
        - {id: other, route: {on: "{{ inputs.version }}", cases: {x: []}, default: {steps: [], result: 5}}}
    inputs: {version: 3.10}
    expect:
      outcome: completed
      steps: {r.a: not_run, r.b: succeeded}
      bindings: {r: {branch: "3.10", a: null, b: 2}, none.branch: null, other: {branch: default, result: 5}}

  - name: repeat binds its last pass, or fails at max
    workfile:
      steps:
        - {id: poll, repeat: {steps: [{id: a, action: lab.look}], until: "{{ a.n > 0 }}", max: 3}}
        - {id: never, repeat: {steps: [{id: b, set: 0}], until: "{{ b > 0 }}", max: 2}}
    actions:
      - {step: "poll[0].a", outcome: success, result: {n: 0}}
      - {step: "poll[1].a", outcome: success, result: {n: 5}}
    expect: {outcome: failed, bindings: {poll.a.n: 5}, codes: {never: flow.repeat_exhausted}}

  - name: a stop deep inside ends the run, with a result from its own scope
    workfile:
      steps:
        - id: all
          for_each:
            in: [1, 2, 3]
            as: n
            steps: [{id: out, when: "{{ n == 2 }}", stop: {reason: found, result: {n: "{{ n }}"}}}]
          catch: [{}]
        - {id: after, set: 1}
      outputs: {n: 0}
    expect: {outcome: stopped, outputs: {n: 2}, steps: {"all[2].out": not_run, after: not_run}}

  - name: a stop without a result gives an empty one
    workfile: {steps: [{id: out, stop: enough}], outputs: {n: 1}}
    expect: {outcome: stopped, outputs: {}}

  - name: a wait may be until an instant
    workfile: {steps: [{id: rest, wait: "2026-03-01T09:00:00+01:00"}, {id: t, action: time.now}]}
    expect: {outcome: completed, bindings: {t: "2026-03-01T08:00:00Z"}}

  - name: a template is rendered, and its fault says so
    workfile:
      steps:
        - {id: good, template: parts/list.txt, with: {numbers: [2, 3]}}
        - {id: bad, template: parts/list.txt, with: {numbers: [0]}}
    expect: {outcome: failed, bindings: {good: "- 3\n- 2\n"}, codes: {bad: fault.template}}

  - name: a value that doubles at every step is refused where it would be written
    workfile:
      steps:
        - {id: a, set: "{{ 100000 | range }}"}
        - {id: b, set: ["{{ a }}", "{{ a }}", "{{ a }}", "{{ a }}", "{{ a }}", "{{ a }}", "{{ a }}", "{{ a }}"]}
        - {id: c, set: ["{{ b }}", "{{ b }}", "{{ b }}", "{{ b }}", "{{ b }}", "{{ b }}", "{{ b }}", "{{ b }}"]}
        - {id: d, set: ["{{ c }}", "{{ c }}", "{{ c }}", "{{ c }}", "{{ c }}", "{{ c }}", "{{ c }}", "{{ c }}"]}
        - {id: e, action: http.request, with: {url: "http://127.0.0.1/", json: "{{ d }}"}}
    expect: {outcome: failed, codes: {e: fault.limit}}

  - name: the trigger that fired is bound, and the others are null
    workfile:
      triggers:
        - {on: time.schedule, as: nightly, with: {cron: "30 2 * * *", timezone: UTC}}
        - {on: time.schedule, as: weekly, with: {cron: "30 2 * * 1", timezone: UTC}}
      steps: [{id: a, set: "{{ trigger }}"}]
    trigger: {binding: weekly, payload: {scheduled_at: "2026-01-05T02:30:00Z"}}
    expect:
      outcome: completed
      bindings: {a: {name: weekly, nightly: null, weekly: {scheduled_at: "2026-01-05T02:30:00Z"}}}

  - name: a pass sees the one before, and so can follow a cursor
    workfile:
      steps:
        - id: pages
          repeat:
            max: 9
            steps: [{id: page, action: lab.look, with: {n: "{{ pages.next | default(1) }}"}}]
            until: "{{ page.n == 0 }}"
            result: {next: "{{ page.n }}", seen: "{{ (pages.seen | default([])) + [page.n] }}"}
    actions:
      - {step: "pages[0].page", with: {n: 1}, outcome: success, result: {n: 7}}
      - {step: "pages[1].page", with: {n: 7}, outcome: success, result: {n: 0}}
    expect: {outcome: completed, bindings: {pages.seen: [7, 0]}}

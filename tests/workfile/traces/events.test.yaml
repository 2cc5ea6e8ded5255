x-machine: &machine
  initial: open
  state: {paid: 0}
  states:
    open:
      on:
        payment:
          event: order.paid
          accepts: "{{ event.amount > 0 }}"
          into: {paid: "{{ state.paid + event.amount }}"}
          to: check
      after: {delay: 7d, to: expired}
    check:
      steps: [{id: enough, when: "{{ state.paid >= 10 }}", stop: {result: {paid: "{{ state.paid }}"}}}]
      to: open
    expired: {final: true}
  outputs: {paid: "{{ state.paid }}"}
cases:
  - name: wait_for runs its steps, and binds the event
    workfile:
      steps: [{id: ok, wait_for: {event: approved, steps: [{id: ask, action: lab.pay}]}}]
    actions: [{step: ok.ask, outcome: success, result: {id: x}}]
    events: [{step: ok, outcome: received, event: {status: fine}}]
    expect: {outcome: completed, bindings: {ok.event.status: fine, ok.ask.id: x}}

  - name: its timeout fails it, or makes the event null
    workfile:
      steps:
        - {id: soft, timeout: 2d, wait_for: {event: approved, on_timeout: continue}}
        - {id: hard, timeout: 2d, wait_for: {event: approved}}
    events: [{step: soft, outcome: timeout}, {step: hard, outcome: timeout}]
    expect: {outcome: failed, bindings: {soft: {event: null}}, codes: {hard: flow.timeout}}

  - name: without an event it waits
    workfile: {steps: [{id: ok, timeout: 1s, wait_for: {event: approved}}]}
    expect: {outcome: waiting}

  - name: states take what they accept, and remember it
    workfile: *machine
    events:
      - {step: "open[0].payment", outcome: received, event: {amount: -5}}
      - {step: "open[0].payment", outcome: received, event: {amount: 4}}
      - {step: "open[2].payment", outcome: received, event: {amount: 6}}
    expect: {outcome: stopped, outputs: {paid: 10}, steps: {"check[1].enough": skipped}}

  - name: after leaves a state in which nothing happens
    workfile: *machine
    events: [{step: "open[0].payment", outcome: received, event: {amount: 4}}]
    expect: {outcome: completed, outputs: {paid: 4}}

  - name: a dry run gets no further than the first event
    workfile: *machine
    dry_run: true
    expect: {outcome: completed, outputs: {paid: null}}

  - name: a plain transition carries a result
    workfile:
      initial: one
      state: {n: 0}
      states:
        one: {steps: [{id: a, set: 5}], into: {n: "{{ a }}"}, to: two}
        two: {final: true}
      outputs: {n: "{{ state.n }}"}
    expect: {outcome: completed, outputs: {n: 5}}

# perdure test refund.test.yaml
workfile: refund.yaml
inputs: {order: A1}
x-small: &small {step: order, outcome: success, result: {cents: 4200, refunds: []}}
cases:
  - name: a lost answer is looked up, and not paid again
    actions:
      - *small
      - {step: pay, with: {cents: 4200}, outcome: unknown}
      - {step: pay.(reconcile).now, outcome: success, result: {cents: 4200, refunds: [{id: R1, cents: 4200}]}}
    expect: {outcome: completed, steps: {approval: skipped}, outputs: {refund: R1, cents: 4200}}

  - name: a request that was lost on its way is sent again
    actions:
      - *small
      - {step: pay, outcome: unknown}
      - {<<: *small, step: pay.(reconcile).now}
      - {step: pay, outcome: success, result: {id: R1, cents: 4200}}
    expect: {outcome: completed, outputs: {refund: R1, cents: 4200}}

  - name: a large refund that nobody approves is not paid
    actions: [{step: order, outcome: success, result: {cents: 99000, refunds: []}}]
    events: [{step: approval, outcome: timeout}]
    expect: {outcome: failed, codes: {approval: flow.timeout}, steps: {pay: not_run}}

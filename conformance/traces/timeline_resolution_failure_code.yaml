requirements: [resolve.failure, resolve.recorded, catch.error, late.resolved]
why: An operator's code and details reach the handler, and grant no attempt though retry names that code.
requires_profiles: [durable-execution]
workfile:
  steps:
    - id: pay
      action: lab.pay
      retry: {attempts: 3, on: [lab.declined]}
      catch:
        - codes: [lab.declined]
          steps: [{id: tell, action: lab.echo, with: {value: "{{ error.details }}"}}]
          result: {id: none}
  outputs: {id: "{{ pay.id }}"}
timeline:
  version: 2
  handles:
    pay: {kind: action, path: pay, attempt: 1, generation: 0}
    tell: {kind: action, path: pay.(catch).tell, attempt: 1, generation: 0}
  operations:
    - {id: pay-starts, await: pay, expect: {}}
    - {id: pay-is-lost, deliver: {to: pay, outcome: unknown, code: flow.action_ambiguous}, expect: {status: applied}}
    - {id: settled, settle: true, expect: {}}
    - id: pay-resolved
      resolve: {to: pay, actor: ann, outcome: failure, code: lab.declined, details: {why: closed}}
      expect: {status: applied}
    - id: tell-starts
      await: tell
      expect: {snapshot: {attempts: {pay@0#1: {outcome: unknown, code: flow.action_ambiguous}}}}
    - {id: settled-2, settle: true, expect: {}}
    - id: pay-is-late
      deliver: {to: pay, outcome: success, result: {id: own}}
      expect: {status: late, unchanged: true}
    - {id: tell-succeeds, deliver: {to: tell, outcome: success, result: null}, expect: {status: applied}}
    - {id: end, settle: true, expect: {}}
expect:
  outcome: completed
  outputs: {id: none}
  dispatched: {pay: 1, pay.(catch).tell: [{value: {why: closed}}]}

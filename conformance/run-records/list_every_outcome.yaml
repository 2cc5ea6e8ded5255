requirements: [records.list, records.outcome, records.read_only]
why: A listing has every run, however it stands, and none before the first start.
capability: wf.run-records
requires_profiles: [durable-execution]
workflows:
  pay: {steps: [{id: pay, action: lab.pay}]}
  sleep: {steps: [{id: nap, wait: 2d}]}
  quit: {steps: [{id: end, stop: {reason: early}}]}
runs:
  good: {workflow: pay, actions: [{step: pay, outcome: success, result: {id: p1}}]}
  bad: {workflow: pay, actions: [{step: pay, outcome: failure, code: lab.declined}]}
  unsure: {workflow: pay, actions: [{step: pay, outcome: unknown}]}
  fresh: {workflow: pay}
  asleep: {workflow: sleep}
  early: {workflow: quit}
operations:
  - {id: empty, operation: list, members: []}
  - {id: good, operation: start, run: good, expect: {good: {outcome: completed}}}
  - {id: bad, operation: start, run: bad, expect: {bad: {outcome: failed, code: lab.declined}}}
  - {id: unsure, operation: start, run: unsure, expect: {unsure: {outcome: held}}}
  - {id: fresh, operation: start, run: fresh, at: started}
  - {id: asleep, operation: start, run: asleep, expect: {asleep: {outcome: suspended}}}
  - {id: early, operation: start, run: early, expect: {early: {outcome: stopped}}}
  - {id: all, operation: list, members: [good, bad, unsure, fresh, asleep, early]}
  - {id: of_pay, operation: list, workflow: pay, members: [good, bad, unsure, fresh]}
  - {id: of_sleep, operation: list, workflow: sleep, members: [asleep]}

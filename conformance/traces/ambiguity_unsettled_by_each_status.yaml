why: Each status that decides nothing leaves the attempt before it unknown, and its neighbours settle it.
requirements: [unknown.settled]
requires_profiles: []
workfile:
  steps:
    - id: all
      for_each:
        in: [408, 409, 425, 429, 500, 599, 424, 499]
        steps: [{id: a, action: lab.charge, retry: 2, on_unknown: fail, on_fail: continue}]
actions:
  - {step: "all[0].a", outcome: unknown}
  - {step: "all[0].a", outcome: failure, code: lab.busy, details: {status: 408}}
  - {step: "all[1].a", outcome: unknown}
  - {step: "all[1].a", outcome: failure, code: lab.busy, details: {status: 409}}
  - {step: "all[2].a", outcome: unknown}
  - {step: "all[2].a", outcome: failure, code: lab.busy, details: {status: 425}}
  - {step: "all[3].a", outcome: unknown}
  - {step: "all[3].a", outcome: failure, code: lab.busy, details: {status: 429}}
  - {step: "all[4].a", outcome: unknown}
  - {step: "all[4].a", outcome: failure, code: lab.busy, details: {status: 500}}
  - {step: "all[5].a", outcome: unknown}
  - {step: "all[5].a", outcome: failure, code: lab.busy, details: {status: 599}}
  - {step: "all[6].a", outcome: unknown}
  - {step: "all[6].a", outcome: failure, code: lab.busy, details: {status: 424}}
  - {step: "all[7].a", outcome: unknown}
  - {step: "all[7].a", outcome: failure, code: lab.busy, details: {status: 499}}
expect:
  outcome: completed
  steps: {all: succeeded}
  codes:
    all[0].a: flow.action_ambiguous
    all[1].a: flow.action_ambiguous
    all[2].a: flow.action_ambiguous
    all[3].a: flow.action_ambiguous
    all[4].a: flow.action_ambiguous
    all[5].a: flow.action_ambiguous
    all[6].a: lab.busy
    all[7].a: lab.busy

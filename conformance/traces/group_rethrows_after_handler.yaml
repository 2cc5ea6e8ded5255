why: A group's handler raises the error again, its finally runs, and a failure there does not replace the error.
requirements: [group.steps, fail.rethrow, finally.always, finally.failure]
requires_profiles: []
workfile:
  steps:
    - id: group
      steps: [{id: a, action: lab.look}, {id: b, set: 1}]
      catch: [{steps: [{id: mend, set: 1}, {id: again, fail: {rethrow: true}}]}]
      finally: [{id: tidy, set: 1}, {id: worse, fail: {code: shop.closed}}]
actions:
  - {step: group.a, outcome: failure, code: lab.busy}
expect:
  outcome: failed
  code: lab.busy
  steps:
    group: failed
    group.a: failed
    group.b: not_run
    group.(catch).mend: succeeded
    group.(finally).tidy: succeeded
    group.(finally).worse: failed

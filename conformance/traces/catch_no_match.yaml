why: A code matches whole, and a pattern only up to a dot.
requirements: [catch.first_match]
requires_profiles: []
workfile:
  steps:
    - id: a
      fail: {code: mine.own_too}
      catch: [{codes: [mine.own, min.*, mine.own.*], steps: [{id: wrong, set: 1}]}]
expect:
  outcome: failed
  code: mine.own_too
  steps: {a: failed, a.(catch).wrong: not_run}
  codes: {a: mine.own_too}

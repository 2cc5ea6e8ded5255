why: "`into` sees the state's steps, and all its values are made from `state` as it was."
requirements: [states.transition, states.into]
requires_profiles: [stateful-workflow]
workfile:
  initial: one
  state: {left: 1, right: 2, n: 0}
  states:
    two: {final: true}
    one:
      steps: [{id: a, action: lab.look}]
      into: {left: "{{ state.right }}", right: "{{ state.left }}", n: "{{ a.n }}"}
      to: two
  outputs: {state: "{{ state }}"}
actions:
  - {step: "one[0].a", outcome: success, result: {n: 5}}
expect:
  outcome: completed
  steps: {"one[0].a": succeeded}
  dispatched: {"one[0].a": 1}
  outputs: {state: {left: 2, right: 1, n: 5}}

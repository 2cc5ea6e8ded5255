requirements: [package.use]
why: A library filter is used with and without its optional argument, and has its result's type.
workfile:
  steps: [{id: a, action: lab.look, with: {n: "{{ (5 | units.cents) + (5 | units.cents(10)) }}"}}]
  outputs: {told: "{{ a.n | units.label('kg') | upper }}"}
expect: []
expect_results: {resolved: valid, deployment: supported}

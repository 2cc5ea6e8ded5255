requirements: [code.reference.unknown, catalog.input_missing, validation.results.incomplete]
why: A mistake that needs no manifest is found without one.
needs: resolution
workfile:
  steps: [{id: a, action: lab.look, with: {n: "{{ absent }}"}}]
resolution: [{kind: connector, namespace: lab, outcome: input_missing}]
expect: [reference.unknown]
expect_results: {document: invalid, resolved: invalid}

requirements: [diagnostic.warning.stop_result]
why: A stop has no result for outputs that are never null.
workfile:
  steps: [{id: early, when: "{{ run.dry_run }}", stop: rehearsal}]
  outputs: {n: 1}
expect: []
expect_warnings:
  - {requirement: diagnostic.warning.stop_result, path: /steps/0, explains: [result-key-nullable]}
x-warns: [warning.stop_result]

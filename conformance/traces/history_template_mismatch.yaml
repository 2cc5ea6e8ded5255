requirements: [replay.dependencies, replay.pins]
why: Other bytes under a pinned path are refused, even where they would render the same text.
requires_profiles: [durable-execution, replay]
capability: wf.template
workfile:
  steps:
    - {id: note, template: note.txt, with: {n: 2}}
files: {note.txt: "Total {{ n }}"}
expect: {outcome: completed, steps: {note: succeeded}}
history:
  version: 1
  at: terminal
  expect:
    payloads: {"binding:note": {class: results, value: '"Total 2"'}}
    pins: {note.txt: "sha256:06fc08e6aaee67c6954eb208b0e204db8f469937961981f294174d63148a4c11"}
  operations:
    - id: other
      operation: reevaluate
      dependencies: [{path: note.txt, source: mismatch, content: Total 2}]
      expect: {status: refused, diagnostic: {reason: digest-mismatch, boundary: root, code: deployment.dependency}}
    - id: retained
      operation: reevaluate
      dependencies: [{path: note.txt, source: retained}]
      expect: {status: matched, evaluations: [{boundary: note.result, value: '"Total 2"'}]}

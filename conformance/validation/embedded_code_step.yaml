requirements: [code.document.structure, code.document.unknown_key]
why: No kind of step embeds code, so such a step has an unknown key and no kind.
workfile:
  steps:
    - {id: a, code: {language: python, source: "return 1"}}
    - {id: b, run: "return 1"}
expect: [document.structure, document.unknown_key]
expect_results: {document: invalid}
x-errors: 4

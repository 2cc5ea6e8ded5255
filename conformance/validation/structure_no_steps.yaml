requirements: [code.document.structure, validation.results.document]
why: A file has neither steps nor states.
workfile: {name: idle}
expect: [document.structure]

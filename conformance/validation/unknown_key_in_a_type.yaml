requirements: [code.document.unknown_key]
why: A type has a misspelt key.
workfile:
  inputs: {n: {type: int, defualt: 1}}
  steps: []
expect: [document.unknown_key]
x-says: [did you mean default]

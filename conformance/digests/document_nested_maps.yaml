why: Keys are sorted at every depth, with those that look like ints and those beyond U+FFFF.
requirements: [digest.document, canonical.key_order]
kind: document
document:
  list: [{"10": 1, "2": 2}]
  map: {"1": {a: 2, b: 1}, "10": null, "9": true, "😀": 1, "｡": 2}
canonical: '{"list":[{"10":1,"2":2}],"map":{"1":{"a":2,"b":1},"10":null,"9":true,"😀":1,"｡":2}}'
digest: sha256:b747c30cd7db23f1de96f83c709da6bf63cc809602d0a4a6efa44e32587332b0

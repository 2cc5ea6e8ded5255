why: The same data as document_nested_maps, with every map in another order, has the same digest.
requirements: [digest.document, canonical.key_order]
kind: document
document:
  map: {"｡": 2, "😀": 1, "9": true, "10": null, "1": {b: 1, a: 2}}
  list: [{"2": 2, "10": 1}]
canonical: '{"list":[{"10":1,"2":2}],"map":{"1":{"a":2,"b":1},"10":null,"9":true,"😀":1,"｡":2}}'
digest: sha256:b747c30cd7db23f1de96f83c709da6bf63cc809602d0a4a6efa44e32587332b0

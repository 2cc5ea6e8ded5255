why: Keys sort by UTF-16 unit, and not by code point, number, case, locale or their escaped text.
requirements: [digest.document, canonical.key_order]
kind: document
document:
  "｡": 14
  "😀": 13
  "€": 12
  "é": 11
  z: 10
  aa: 9
  a b: 8
  a: 7
  _: 6
  B: 5
  "9": 4
  "10": 3
  "\r": 2
  "": 1
canonical: '{"":1,"\r":2,"10":3,"9":4,"B":5,"_":6,"a":7,"a b":8,"aa":9,"z":10,"é":11,"€":12,"😀":13,"｡":14}'
digest: sha256:b64f0f8ebb3c19aad214df30848d29f0ff8cdf519393bf89a17cfc1e2bc14a62

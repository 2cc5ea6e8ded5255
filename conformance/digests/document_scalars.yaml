why: Every scalar has one text, and each int of 64 bits is exact.
requirements: [digest.document, canonical.int, canonical.numeric_kinds]
kind: document
document:
  constants: [~, true, false]
  empty: ["", [], {}]
  ints: [0, -1, 9007199254740993, 9223372036854775807, -9223372036854775808]
  strings: ["1", "true", "null"]
canonical: '{"constants":[null,true,false],"empty":["",[],{}],"ints":[0,-1,9007199254740993,9223372036854775807,-9223372036854775808],"strings":["1","true","null"]}'
digest: sha256:906d386d253669b3d7b7ba12f63c7216dace9605df66bc9f1c4a0fd35e5142e7

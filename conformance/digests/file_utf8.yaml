why: Text is hashed as UTF-8, and is not normalized.
requirements: [digest.file]
kind: file
file: "é e\u0301 😀"
digest: sha256:ed867d13e2ed51bf00bb21f36a128b237c94f46be76d3c2b5d7442c64ff37add

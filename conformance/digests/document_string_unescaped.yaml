why: DEL, a C1 control, the line separators and a byte order mark stand as they are, and nothing is normalized.
requirements: [digest.document, canonical.string]
kind: document
document: ["\x7f\x80", "\u2028\u2029", "\ufeff", "e\u0301"]
canonical: "[\"\x7f\x80\",\"\u2028\u2029\",\"\ufeff\",\"e\u0301\"]"
digest: sha256:4d1fd94bbca101b855935ea1e2a807a696753e6933bf4c77ad9ff0d5967cd768

why: Only the quote, the backslash and the characters below U+0020 are escaped.
requirements: [digest.document, canonical.string]
kind: document
document:
  - "\"\\"
  - "\b\f\n\r\t"
  - "\0\x01\v\e\x1f"
  - " /<>&'"
  - "\u00e9\U0001F600"
canonical: '["\"\\","\b\f\n\r\t","\u0000\u0001\u000b\u001b\u001f"," /<>&''","é😀"]'
digest: sha256:37b454f9c01ed9786cffce26ed85cba115194a69045fc451b649e82aa118bc3a

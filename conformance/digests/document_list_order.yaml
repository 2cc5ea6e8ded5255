why: A list keeps its order.
requirements: [digest.document, canonical.list_order]
kind: document
document: {items: [a, b, [1, 2]]}
canonical: '{"items":["a","b",[1,2]]}'
digest: sha256:05524cd7758cb8b6977066c3756f31f6034b46b727f059736653092ca1aaa828

why: The items of document_list_order, in another order, have another digest.
requirements: [digest.document, canonical.list_order]
kind: document
document: {items: [[2, 1], b, a]}
canonical: '{"items":[[2,1],"b","a"]}'
digest: sha256:638080590f6e3308f5eb55954fa4605c493150c5d5d7ef744bd2f6e9161b9664

requirements: [manifest.namespace_boundary]
why: A reserved word may begin a namespace's name, or be a later part of a code.
workfile:
  steps: [{id: a, action: bank.look}]
manifests:
  - connector: bank
    version: 1.0.0
    errors: [flowers.late, wf_bank.*, faulty.*, bank.flow.timeout, bank.fault.*]
    actions: {look: {effect: read}}
expect: []

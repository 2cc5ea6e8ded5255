requirements: [catalog.highest]
why: Versions are ordered by number, and only 1.10.0 has the action.
workfile:
  uses: {bank: {version: ^1}}
  steps: [{id: a, action: bank.look}]
manifests:
  - {connector: bank, version: 1.9.0}
  - {connector: bank, version: 1.10.0, actions: {look: {effect: read}}}
  - {connector: bank, version: 2.0.0}
expect: []

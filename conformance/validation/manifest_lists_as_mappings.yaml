requirements: [manifest.word_lists]
why: Codes, scopes and credentials have descriptions.
workfile:
  steps: [{id: a, action: bank.look}]
manifests:
  - connector: bank
    version: 1.0.0
    errors: {bank.closed: It is Sunday}
    scopes: {accounts: Reads accounts}
    connection: {credentials: {token: The key}}
    actions: {look: {effect: read, scopes: [accounts]}}
expect: []

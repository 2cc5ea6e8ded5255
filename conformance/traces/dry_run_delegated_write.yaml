why: A write whose manifest says that the service rehearses it is dispatched, and its result is an ordinary value.
requirements: [dry_run.delegated]
requires_profiles: []
manifests:
  - connector: bank
    version: 1.0.0
    http: {base_url: "https://bank.example"}
    actions:
      rehearsed: {effect: write, result: int, http: {path: /pay, dry_run: {query: {check: true}}}}
      real: {effect: write, result: int, http: {path: /pay}}
workfile:
  steps:
    - {id: a, action: bank.rehearsed}
    - {id: b, action: bank.real}
  outputs: {a: "{{ a + 1 }}", b: "{{ b + 1 }}"}
dry_run: true
actions:
  - {step: a, outcome: success, result: 1}
  - {step: b, outcome: success, result: 1}
expect:
  outcome: completed
  steps: {a: succeeded, b: suppressed}
  dispatched: {a: 1, b: 0}
  outputs: {a: 2, b: null}

requirements:
  - validation.results.document
  - validation.results.resolved
  - validation.results.deployment
  - validation.type.any
  - builtin.actions
  - validation.narrowing.happened
why: A file with most of the language is valid and supported.
validator_claims: {capabilities: [wf.wait_for, wf.schedule], profiles: [durable-execution]}
workfile:
  version: 1
  name: refund
  inputs:
    order: {type: string}
    notify: {type: bool, default: true}
  triggers:
    - {on: time.schedule, as: nightly, with: {cron: "30 2 * * *", timezone: Europe/Berlin}}
  steps:
    - id: look
      action: http.get
      with: {url: "https://shop.example/orders/{{ inputs.order | urlencode }}"}
      retry: {attempts: 3, delay: 1s, backoff: 2}
      timeout: 30s
    - id: approval
      when: "{{ look.json.total > 100 }}"
      wait_for: {event: refund.approved, match: {order: "{{ inputs.order }}"}}
      timeout: 2d
    - id: pay
      action: shop.refund
      with: {order: "{{ inputs.order }}", amount: "{{ look.json.total }}"}
      on_unknown:
        reconcile:
          steps:
            - {id: seen, action: shop.find, with: {order: "{{ inputs.order }}"}}
          happened: "{{ seen.refund != null }}"
          result: "{{ seen.refund }}"
      undo: {action: shop.tag, with: {label: "{{ pay.id }}"}}
    - id: scan
      for_each:
        in: "{{ look.json.lines }}"
        as: line
        concurrency: 4
        steps:
          - id: check
            action: shell.run
            with: {script: 'restock "$SKU"', env: {SKU: "{{ line.sku }}"}}
  outputs:
    first: "{{ scan.items[0].check.stdout }}"
expect: []
expect_results: {document: valid, resolved: valid, deployment: supported}
x-warns: [warning.ignored]

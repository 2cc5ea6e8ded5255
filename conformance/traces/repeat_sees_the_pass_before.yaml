why: A pass sees the one before it under the step's own ID, and so can follow a cursor.
requirements: [repeat.previous]
requires_profiles: []
workfile:
  steps:
    - id: pages
      repeat:
        max: 9
        steps: [{id: page, action: lab.look, with: {n: "{{ pages.next | default(1) }}"}}]
        until: "{{ page.n == 0 }}"
        result: {next: "{{ page.n }}", seen: "{{ (pages.seen | default([])) + [page.n] }}"}
actions:
  - {step: "pages[0].page", outcome: success, result: {n: 7}}
  - {step: "pages[1].page", outcome: success, result: {n: 0}}
expect:
  outcome: completed
  steps: {pages: succeeded, "pages[0].page": succeeded, "pages[1].page": succeeded}
  bindings: {pages.seen: [7, 0]}
  dispatched: {"pages[0].page": [{n: 1}], "pages[1].page": [{n: 7}]}

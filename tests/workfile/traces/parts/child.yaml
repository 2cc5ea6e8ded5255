inputs: {n: {type: int, default: 1}}
steps:
  - {id: fetch, action: http.get, with: {url: "http://127.0.0.1/"}}
  - {id: half, set: "{{ 6 // inputs.n }}"}
  - {id: save, action: http.request, with: {url: "http://127.0.0.1/"}, on_unknown: abort}
outputs: {half: "{{ half }}", saved: "{{ save.status }}"}

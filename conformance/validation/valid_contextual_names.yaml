requirements: [validation.name.free]
why: state, event, source and item are free where nothing binds them.
workfile:
  steps:
    - {id: state, set: 1}
    - {id: event, set: 2}
    - {id: source, set: 3}
    - {id: item, set: [4]}
    - {id: sum, set: "{{ item | each(item + state + event + source) }}"}
expect: []

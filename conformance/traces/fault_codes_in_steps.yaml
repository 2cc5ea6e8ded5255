why: Each fault fails its step under its own code, and `continue` goes on after a fault too.
requirements: [on_fail.continue, set.value]
requires_profiles: []
workfile:
  steps:
    - {id: data, action: lab.echo}
    - {id: type, set: "{{ data.text + 1 }}", on_fail: continue}
    - {id: key, set: "{{ data.absent }}", on_fail: continue}
    - {id: index, set: "{{ data.list[1] }}", on_fail: continue}
    - {id: overflow, set: "{{ data.most + 1 }}", on_fail: continue}
    - {id: conversion, set: "{{ data.text | int }}", on_fail: continue}
    - {id: argument, set: "{{ data.list | chunk(data.list[0]) }}", on_fail: continue}
actions:
  - {step: data, outcome: success, result: {text: a, list: [0], most: 9223372036854775807}}
expect:
  outcome: completed
  steps:
    data: succeeded
    type: failed
    key: failed
    index: failed
    overflow: failed
    conversion: failed
    argument: failed
  codes:
    type: fault.type
    key: fault.key
    index: fault.index
    overflow: fault.overflow
    conversion: fault.conversion
    argument: fault.argument

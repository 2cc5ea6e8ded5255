requirements: [validation.name.visible, validation.name.free]
why: Bodies that do not see each other may use the same ID.
workfile:
  steps:
    - id: both
      parallel:
        fail_fast: false
        branches:
          left: [{id: x, set: 1}]
          right: {steps: [{id: x, set: two}], result: "{{ x }}"}
    - id: loop
      for_each: {in: [1, 2], steps: [{id: x, set: "{{ item * 2 }}"}], result: "{{ x }}"}
  outputs: {all: "{{ both.left.x + (both.right | length) + loop.items[0] }}"}
expect: []

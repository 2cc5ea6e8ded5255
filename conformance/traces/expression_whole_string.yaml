why: One expression with only whitespace around it keeps its value's kind.
requirements: [expr.whole_string]
requires_profiles: []
workfile:
  steps: []
  outputs:
    int: "{{ 1 }}"
    float: " {{ 6 / 3 }}\n"
    list: "{{ [true, null] }}"
    string: " {{ '1' }} "
expect:
  outcome: completed
  steps: {}
  outputs: {int: 1, float: 2.0, list: [true, null], string: "1"}

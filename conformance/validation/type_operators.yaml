requirements: [code.type.mismatch, validation.type.conversion]
why: No operator or filter converts its operands.
needs: resolution
workfile:
  inputs: {a: string, n: int}
  steps:
    - id: all
      set:
        - "{{ inputs.a + 1 }}"
        - "{{ inputs.a < inputs.n }}"
        - "{{ -inputs.a }}"
        - "{{ inputs.n and true }}"
        - "{{ 1 in inputs.n }}"
        - "{{ [1][inputs.n / 1] }}"
        - "{{ run.started_at + 'soon' }}"
        - "{{ inputs.n | upper }}"
        - "{{ [1] | where(item) }}"
expect: [type.mismatch]
x-errors: 9

# Steps with typed inputs and results. `perdure schema` prints a JSON Schema of this file for your editor.
name: greet

inputs:
  names: {type: list, items: string, default: [Ada, Grace]}

steps:
  - id: all
    for_each:
      in: "{{ inputs.names }}"
      as: name
      concurrency: 4
      steps:
        - id: say
          action: shell.run
          with:
            # A value reaches a script through its environment, and so stays text.
            script: 'echo "Hello, $NAME"'
            env: {NAME: "{{ name }}"}
            idempotent: true
          retry: {attempts: 3, delay: 1s}
      result: "{{ say.stdout | trim }}"

outputs:
  greetings: "{{ all.items }}"

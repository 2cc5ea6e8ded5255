workflow:
  id: queue
nodes:
  - id: simulate
    provider: python.call
    idempotent: true
    inputs:
      agents: ${matrix.agents}
      calls_per_hour: ${matrix.calls_per_hour}
    parameters: {function: "queueing:simulate"}

  - id: predict
    provider: python.call
    idempotent: true
    inputs:
      agents: ${matrix.agents}
      calls_per_hour: ${matrix.calls_per_hour}
    parameters: {function: "queueing:predict"}

  - id: report
    provider: shell.run
    idempotent: true
    inputs: {simulated: simulate.minutes, predicted: predict.minutes}
    artifacts: {csv: {path: wait.csv, validate: [csv]}}
    parameters:
      script: |
        printf 'simulated,predicted\n%s,%s\n' "$IN_SIMULATED" "$IN_PREDICTED" > "$OUT_CSV"
        echo "${matrix.agents} agents, ${matrix.calls_per_hour} calls an hour: a wait of $IN_SIMULATED minutes"

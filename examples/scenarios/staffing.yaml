# How long do callers wait, for each number of agents and each load?
#   perdure matrix run staffing.yaml --jobs 2 --workdir out
matrix:
  id: staffing
  workflow_template: queue.yaml
axes:
  - id: agents
    values:
      - {id: four, variables: {agents: 4}}
      - {id: five, variables: {agents: 5}}
      - {id: six, variables: {agents: 6}}
  - id: load
    values:
      - {id: usual, variables: {calls_per_hour: 24}}
      - {id: peak, variables: {calls_per_hour: 32}}

# yaml-language-server: $schema=../../schemas/test.json
name: A canary with errors is rolled back
workflow: canary
inputs: { service: api, version: 1.2.0 }

mocks:
  traffic.shift: { result: {} }
  traffic.measure: { result: { requests: 100, errorPercent: 20 } }
  traffic.rollback: { result: {} }

steps:
  - approve: review

expect:
  status: failed
  calls:
    - { tool: traffic.shift, with: { version: 1.2.0, percent: 5 } }
    - tool: traffic.measure
    - tool: traffic.rollback

# yaml-language-server: $schema=../../schemas/test.json
name: A canary without metrics is rolled back
workflow: canary
inputs: { service: api, version: 1.3.0 }

mocks:
  traffic.shift: { result: {} }
  traffic.measure: { result: { requests: 0 } }
  traffic.rollback: { result: {} }

steps:
  - approve: review

expect:
  status: failed
  calls:
    - { tool: traffic.shift, with: { version: 1.3.0, percent: 5 } }
    - tool: traffic.measure
    - tool: traffic.rollback

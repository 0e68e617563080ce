# yaml-language-server: $schema=../../schemas/test.json
name: A rejected promotion is rolled back
workflow: canary
inputs: { service: api, version: 1.1.0 }

mocks:
  traffic.shift: { result: {} }
  traffic.measure: { result: { requests: 100, errorPercent: 0 } }
  traffic.rollback: { result: {} }

steps:
  - approve: review
  - { reject: confirm, comment: Not during the sale. }

expect:
  status: rejected
  calls:
    - { tool: traffic.shift, with: { version: 1.1.0, percent: 5 } }
    - tool: traffic.measure
    - tool: traffic.rollback

# yaml-language-server: $schema=../../schemas/test.json
name: With nobody awake to promote it, a canary is rolled back
workflow: canary
inputs: { service: api, version: 1.1.0 }

mocks:
  traffic.shift: { result: {} }
  traffic.measure: { result: { requests: 100, errorPercent: 0 } }
  traffic.rollback: { result: {} }

steps:
  - approve: review
  - expire: confirm

expect:
  status: failed
  calls:
    - { tool: traffic.shift, with: { version: 1.1.0, percent: 5 } }
    - tool: traffic.measure
    - tool: traffic.rollback

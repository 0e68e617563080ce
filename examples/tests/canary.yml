# yaml-language-server: $schema=../../schemas/test.json
name: A healthy canary is promoted after a second approval
workflow: canary
inputs: { service: api, version: 1.1.0 }

mocks:
  traffic.shift: { result: {} }
  traffic.measure: { result: { requests: 100, errorPercent: 0 } }
  traffic.promote: { result: {} }

steps:
  - approve: review
  - approve: confirm

expect:
  status: completed
  calls:
    - { tool: traffic.shift, with: { version: 1.1.0, percent: 5 } }
    - tool: traffic.measure
    - tool: traffic.promote

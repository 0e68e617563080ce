# yaml-language-server: $schema=../../schemas/test.json
name: A release ships once someone other than its author approves
workflow: release
inputs: { service: api, version: 1.1.0 }
for: author

people:
  author: { groups: [sre], roles: [approver] }

mocks:
  traffic.release: { result: {} }

steps:
  - approve: review

expect:
  status: completed
  calls:
    - { tool: traffic.release, with: { version: 1.1.0 } }

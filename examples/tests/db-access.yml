# yaml-language-server: $schema=../../schemas/test.json
name: Write access needs two owners, and ends on time
workflow: db-access
inputs: { database: orders, access: write, hours: 2, reason: Repair a stuck order. }

mocks:
  database.owners: { result: { group: sre } }
  database.grant: { result: {} }
  database.revoke: { result: {} }

steps:
  - { approve: review, as: initiator, refused: true }
  - approve: review
  - expect: { status: awaiting_approval, tasks: { grant: pending } }
  - approve: review

expect:
  status: completed
  elapsed: 2h
  calls:
    - tool: database.owners
    - { tool: database.grant, with: { database: orders, access: write, request: test } }
    - { tool: database.revoke, with: { request: test } }

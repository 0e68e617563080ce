# yaml-language-server: $schema=../../schemas/test.json
name: A cancel revokes access, even if the database is busy at first
workflow: db-access
inputs: { database: orders, reason: Look into a refund. }

mocks:
  database.owners: { result: { group: sre } }
  database.grant: { result: {} }
  database.revoke: [{ error: The database is busy. }, { result: {} }]

steps:
  - approve: review
  - wait: 10m
  - cancel: true

expect:
  status: canceled
  tasks:
    revoke:
      status: completed
      calls: [{ tool: database.revoke, status: failed }, { tool: database.revoke }]

# yaml-language-server: $schema=../../schemas/test.json
name: Access that was approved late ends at the deadline
workflow: db-access
inputs: { database: orders, hours: 8, reason: Check a migration. }

mocks:
  database.owners: { result: { group: sre } }
  database.grant: { result: {} }
  database.revoke: { result: {} }

steps:
  - wait: 7h
  - approve: review

expect:
  status: timed_out
  elapsed: 12h
  tasks: { grant: completed, revoke: completed }

# yaml-language-server: $schema=../../schemas/test.json
name: A leaver's account is closed, and the run waits until the groups are gone
workflow: offboard
inputs: { person: outsider@example.com }

mocks:
  hr.get_account:
    - result: { body: { email: outsider@example.com, team: billing, manager: approver@example.com } }
    - result: { body: { synced: false, groups: [billing] } }
    - result: { body: { synced: true, groups: [] } }
  hr.sync_groups: { result: {} }
  hr.close_account: { result: {} }

steps:
  - { approve: review, as: approver@example.com }

expect:
  status: completed
  elapsed: 5s
  tasks:
    close: { calls: [{ tool: hr.close_account, with: { email: outsider@example.com } }] }
    access: { output: { groups: [] } }

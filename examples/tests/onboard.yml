# yaml-language-server: $schema=../../schemas/test.json
name: The team's manager approves, and a failed last step makes no second account
workflow: onboard
inputs: { person: outsider@example.com }

mocks:
  hr.list_teams: { result: { body: { names: [billing, search] } } }
  hr.get_team: { result: { body: { manager: approver@example.com } } }
  hr.create_account: { result: { body: { email: outsider@example.com } } }
  hr.sync_groups: [{ error: The directory is busy. }, { result: {} }]
  hr.get_account: { result: { body: { synced: true, groups: [billing] } } }

steps:
  - { answer: pick, values: { team: sales }, refused: true }
  - { answer: pick, values: { team: billing } }
  - { approve: review, as: second-approver@example.com, refused: true }
  - { approve: review, as: approver@example.com }
  - resume: access.sync # Try again

expect:
  status: completed
  outputs: { groups: [billing] }
  tasks:
    account:
      calls: [{ tool: hr.create_account, with: { email: outsider@example.com, team: billing } }]

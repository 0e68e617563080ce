# yaml-language-server: $schema=../../schemas/test.json
name: A host that refuses to restart stops the roll
workflow: rolling-restart
inputs: { pool: web }

mocks:
  hosts.list: { result: { hosts: [web-1, web-2, web-3] } }
  hosts.restart:
    - { task: "roll[0].restart", error: The host is in maintenance. }
    - result: {}
  hosts.status: [{ result: { healthy: false } }, { result: { healthy: true } }]

steps:
  - approve: review
  - fail: roll[0].restart

expect:
  status: failed
  tasks:
    roll[1].healthy: completed
    roll[2].restart: skipped

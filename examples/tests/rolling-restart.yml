# yaml-language-server: $schema=../../schemas/test.json
name: Hosts restart two at a time, and each is polled until healthy
workflow: rolling-restart
inputs: { pool: web }

mocks:
  hosts.list: { result: { hosts: [web-1, web-2, web-3] } }
  hosts.restart: { result: {} }
  hosts.status: # with a task, each host goes through these by itself
    - { task: healthy, result: { healthy: false } }
    - { task: healthy, result: { healthy: true } }

steps:
  - approve: review
  - expect:
      tasks:
        roll[1].restart: completed
        roll[2].restart: pending

expect:
  status: completed
  elapsed: 2s
  tasks: { healthy: completed }
  outputs: { restarted: 3 }

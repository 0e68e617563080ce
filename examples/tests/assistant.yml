# yaml-language-server: $schema=../../schemas/test.json
# Without a model, the playground answers your mentions with these replies.
name: The assistant answers, asks before it writes, and proposes a workflow
workflow: assistant
mention: When is the API down?

people:
  colleague: {}
  approver: { groups: [approvers] }

mocks:
  files.read_text_file: { result: { content: "The API is down on Friday at 18:00 UTC, for 15 minutes." } }
  files.write_file: { result: { content: Written. } }

replies:
  help:
    - calls: [{ tool: files.read_text_file, with: { path: notice-api.md } }]
    - text: >-
        The notice says **Friday at 18:00 UTC**, for 15 minutes.
        Mention me again in this thread if you want it moved to Saturday.
    - text: I will move it to Saturday. That is a write, so an approver decides.
      calls:
        - tool: files.write_file
          with: { path: notice-api.md, content: "The API is down on Saturday at 18:00 UTC, for 15 minutes." }
    - text: The card above says what came of that. Mention me once more if the website needs a notice too.
    - calls:
        - tool: start_workflow
          with: { workflow: announce, inputs: { service: web, message: Sign-in is slow on Saturday. } }
    - text: My script ends with that form. Add a model to threadrun.yml to ask anything you like.

steps:
  - expect: { says: [Friday at 18:00 UTC] }
  - { mention: Please move it to Saturday., as: approver }
  - { approve: help, as: approver, refused: You asked the agent for this }
  - wait: 1h
  - approve: help
  - { mention: The website needs one too., as: colleague }
  - wait: 1d

expect:
  status: completed
  calls:
    - tool: files.read_text_file
    - { tool: files.write_file, with: { path: notice-api.md } }

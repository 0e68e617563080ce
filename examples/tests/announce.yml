# yaml-language-server: $schema=../../schemas/test.json
name: An approved notice is written and read back
workflow: announce
inputs: { service: api, message: Requests may fail., minutes: 10 }

mocks:
  files.write_file: { result: { content: Written. } }
  files.read_text_file: { result: { content: Requests may fail. } }

steps:
  - approve: review
    as: initiator
    refused: true
  - approve: review

expect:
  status: completed
  calls:
    - { tool: files.write_file, with: { path: notice-api.md } }
    - { tool: files.read_text_file }
  says: [The notice is published]

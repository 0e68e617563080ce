# yaml-language-server: $schema=../../schemas/test.json
name: An approver sends a draft back
workflow: draft-notice
inputs:
  topic: Search is being upgraded on Monday from 22:00 UTC.

mocks:
  files.read_text_file:
    { result: { content: "Say what people will notice, when it starts and how long it lasts." } }
  files.write_file: { result: { content: Written. } }

replies:
  draft:
    - text: I will read the house style first.
      calls: [{ tool: files.read_text_file, with: { path: style.md } }]
    - text: The style asks for a duration, and the topic gives none.
      ask: { question: How long will it last?, choices: [One hour, Two hours] }
    - finish:
        summary: Drafted a notice about search.
        output: { notice: "# Search\n\nSearch is being upgraded on Monday from 22:00 UTC." }
    - text: I have added that people need do nothing.
      finish:
        summary: The notice now says that people need do nothing.
        output:
          { notice: "# Search\n\nSearch is being upgraded on Monday from 22:00 UTC. You need do nothing." }

steps:
  - answer: draft
    text: One hour
  - changes: review
    comment: Say what people should do.
  - approve: review

expect:
  status: completed
  calls:
    - tool: files.read_text_file
    - tool: files.write_file
      with: { content: "# Search\n\nSearch is being upgraded on Monday from 22:00 UTC. You need do nothing." }

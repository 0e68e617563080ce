# yaml-language-server: $schema=../../schemas/test.json
name: A ticket is filed in the initiator's name
workflow: ticket
inputs: { title: The door is stuck. }

mocks:
  tickets.create_ticket: { result: { ticket: T-101, reporter: support-agent } }

expect:
  status: completed
  calls:
    - { tool: tickets.create_ticket, with: { title: The door is stuck. } }
  says: [Filed T-101 as support-agent]

# yaml-language-server: $schema=../../schemas/test.json
name: Two agents investigate slow checkouts
workflow: incident
inputs:
  symptom: Checkout has been slow since about 09:10 UTC.

mocks:
  files.list_directory:
    result: { content: "[FILE] notice-database.md\n[FILE] style.md" }
  files.read_text_file:
    result: { content: "# Maintenance on database\n\nIndexes are rebuilt from 09:00 to 10:00 UTC." }
  files.write_file:
    result: { content: Written. }

replies:
  impact:
    - text: >-
        A slow checkout can mean two quite different things. If orders still go through, people are
        annoyed but nothing is lost. If some time out, we are losing sales, and people may be
        charged twice when they try again. I cannot see the payment logs from here, so I need your help.
      ask:
        question: Are orders failing, or only slow?
        suggestions:
          - They are only slow, at about 8 seconds each.
          - About one in ten times out.
    - text: >-
        Thank you. Every sale ends at checkout, and people cannot get around it, so even a delay
        reaches everyone who wants to buy. I rate this as **major** until it is back to normal. The update
        should ask people to check their orders before they pay again.
      finish: { summary: Everyone who checks out is affected., output: { severity: major } }
  cause:
    - text: I will see whether any maintenance was announced for this morning.
      calls: [{ tool: files.list_directory, with: { path: . } }]
    - calls: [{ tool: files.read_text_file, with: { path: notice-database.md } }]
    - text: |
        The times line up:

        - **09:00 UTC**: the database began to rebuild its indexes.
        - **09:10 UTC**: checkout slowed down.
        - **10:00 UTC**: the rebuild is due to end.

        That is a likely cause, though the notice alone does not prove it.
      finish: { summary: The likely cause is an index rebuild that is due to end at 10:00 UTC. }
  update:
    text: I have both findings, and have drafted an update that says what people will notice and until when.
    finish:
      summary: Drafted the update.
      output:
        text: |
          # Checkout is slow

          Since 09:10 UTC, checking out takes longer than usual, probably because of database maintenance.
          We expect it to recover by 10:00 UTC. If a payment seems stuck, check your orders before you try again.

steps:
  - expect:
      status: needs_input
      tasks: { impact: in_progress, cause: completed, update: pending }
  - answer: impact
    text: About one in ten times out.
  - approve: review

expect:
  status: completed
  tasks:
    impact: { output: { severity: major } }
  calls:
    - tool: files.list_directory
    - tool: files.read_text_file
    - tool: files.write_file
      with: { path: notice-test.md }

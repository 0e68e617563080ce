# yaml-language-server: $schema=../../schemas/workflow.json
name: announce
description: Publish a maintenance notice once someone else has approved it.
tags: [example]
audience: channel # without this line, each run gets a private channel

# `/run announce` opens these as a form.
inputs:
  service:
    title: Service
    type: string
    enum: [api, web, database]
  message:
    title: Message
    description: What should people expect?
    type: string
    format: multiline
    maxLength: 1000
  minutes:
    title: Minutes of downtime
    type: integer
    minimum: 1
    maximum: 240
    default: 15

tasks:
  review:
    title: Review the notice
    approval:
      approvers: { groups: [approvers] }
      summary: Announce ${{ inputs.minutes }} minutes of maintenance on ${{ inputs.service }}.

  publish:
    title: Write the notice
    needs: [review]
    call:
      tool: files.write_file
      with:
        path: notice-${{ inputs.service }}.md
        content: |
          # Maintenance on ${{ inputs.service }}

          ${{ inputs.message }}

          Expected downtime: ${{ inputs.minutes }} minutes.

  settle:
    title: Let it spread
    needs: [publish]
    wait: { for: 5s, wakeEarly: true }

  verify:
    title: Read it back
    needs: [settle]
    call:
      tool: files.read_text_file
      with:
        path: notice-${{ inputs.service }}.md
    check: output.content.contains(inputs.message)

  report:
    title: Report
    needs: [verify]
    say: The notice is published in `files/notice-${{ inputs.service }}.md`.

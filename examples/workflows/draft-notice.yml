# yaml-language-server: $schema=../../schemas/workflow.json
name: draft-notice
description: Have an agent draft a notice in the house style, and publish it once approved.
tags: [example]

inputs:
  topic:
    title: What is happening?
    type: string
    format: multiline

tasks:
  draft:
    title: Draft the notice
    agent:
      prompt: |
        Read style.md, then draft a notice in that style. Ask if you are missing a fact that it needs.

        The topic: ${{ inputs.topic }}
      tools: [files.list_directory, files.read_text_file]
      output:
        notice: { type: string, description: The whole notice in Markdown., maxLength: 2000 }

  review:
    title: Review the draft
    needs: [draft]
    approval:
      approvers: { groups: [approvers] }
      summary: ${{ tasks.draft.summary }}
      changes: draft # "Request changes" sends it back to the agent

  # The agent cannot write. The engine writes exactly the text that the approver saw.
  publish:
    title: Write the notice
    needs: [review]
    call:
      tool: files.write_file
      with:
        path: notice-${{ run.id }}.md
        content: ${{ tasks.draft.output.notice }}

  report:
    title: Report
    needs: [publish]
    say: The notice is published in `files/notice-${{ run.id }}.md`.

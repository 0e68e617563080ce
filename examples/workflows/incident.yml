# yaml-language-server: $schema=../../schemas/workflow.json
name: incident
description: Two agents look into an incident side by side, and a third step writes the update.
tags: [example]

inputs:
  symptom:
    title: Symptom
    type: string
    format: multiline

tasks:
  # These two need nothing, so they start together. The second gets a thread of its own.
  impact:
    title: Size up the impact
    agent:
      prompt: |
        Find out who is affected by this, and how badly: ${{ inputs.symptom }}
        Ask the people here what you cannot know, and suggest likely replies.
      output:
        severity: { type: string, enum: [minor, major] }

  cause:
    title: Look for a cause
    agent:
      prompt: |
        See whether a maintenance notice in the folder explains this: ${{ inputs.symptom }}
      tools: [files.list_directory, files.read_text_file]

  update:
    title: Draft the update
    needs: [impact, cause]
    agent:
      prompt: Draft a status update of under 100 words from what was found.
      output:
        text: { type: string, description: The whole update in Markdown., maxLength: 2000 }

  review:
    title: Review the update
    needs: [update]
    approval:
      approvers: { groups: [approvers] }
      summary: A ${{ tasks.impact.output.severity }} incident. ${{ tasks.cause.summary }}
      changes: update
      expires: 4h

  publish:
    title: Publish the update
    needs: [review]
    call:
      tool: files.write_file
      with:
        path: notice-${{ run.id }}.md
        content: ${{ tasks.update.output.text }}

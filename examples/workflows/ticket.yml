# yaml-language-server: $schema=../../schemas/workflow.json
name: ticket
description: File a ticket in your own name, after signing in to the ticket system.
tags: [example]
audience: channel

inputs:
  title:
    title: What is wrong?
    type: string
    enum: [The printer is on fire., The door is stuck.]
    default: The printer is on fire.

tasks:
  file:
    title: File the ticket
    call:
      tool: tickets.create_ticket
      with: { title: "${{ inputs.title }}" }

  report:
    title: Report
    needs: [file]
    say: Filed ${{ tasks.file.output.ticket }} as ${{ tasks.file.output.reporter }}.

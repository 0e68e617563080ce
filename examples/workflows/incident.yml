# yaml-language-server: $schema=../../schemas/workflow.json
name: incident
description: Agents investigate an alert, propose a fix for approval, and write the timeline.
tags: [example]
audience: channel
participants: { groups: [sre, developers, reviewers] }
knowledge: [runbooks]

# Alertmanager starts one run for each group of alerts. Its agents are given the alerts as data.
triggers:
  - webhook: alerts
    if: event.status == "firing"
    key: ${{ event.groupKey }}
    cancelIf: event.status == "resolved" # so that nobody approves a fix for a service that is well again
    channel: C0OPERATIONS
    inputs:
      service: ${{ event.commonLabels.service }}

inputs:
  service: { title: Service, type: string, enum: [checkout, search] }
  alert:
    title: Alert
    description: Leave this empty if you started from the alert's message.
    type: string
    format: multiline
    optional: true

tasks:
  # These two need nothing, so they start together. The second gets a thread of its own.
  health:
    title: Check health and impact
    agent:
      prompt: |
        An alert fired for ${{ inputs.service }}. ${{ has(inputs.alert) ? inputs.alert : "" }}
        Check its health. Ask the people here what customers notice, and suggest likely replies.
      tools: [fleet.health]

  logs:
    title: Search the logs
    optional: true # an incident may have taken the logs down too
    agent:
      prompt: |
        Find out from the logs when ${{ inputs.service }} began to misbehave, and what came before.
        If you cannot reach them, say so and fail this task. Do not guess.
      tools: [logs.search]

  diagnose:
    title: Diagnose from the runbooks
    needs: [health, logs]
    agent:
      prompt: Find the runbook that fits the findings. Name the likely cause, and any evidence that is missing.
      output:
        cause: { type: string, maxLength: 500 }
        runbook: { type: string, description: Its path. }
        needsScaling: { type: boolean }

  mitigate:
    title: Mitigate
    needs: [diagnose]
    if: tasks.diagnose.output.needsScaling
    agent:
      prompt: Scale the service as the runbook says, then check its health. If that is rejected, do not ask again.
      tools:
        - fleet.health
        # Nothing that the model reads or is told in the thread can widen these bounds.
        - tool: fleet.scale
          pin:
            service: ${{ inputs.service }}
          allow: args.replicas >= 2 && args.replicas <= 8
          maxCalls: 1
          approval:
            approvers: { groups: [sre] }
            editable: [replicas]
            expires: 30m

  timeline:
    title: Write the timeline
    after: [mitigate] # also when there was no fix
    agent:
      prompt: Write timeline.md, with what was seen, said, decided and done, in order, and what is still unknown.

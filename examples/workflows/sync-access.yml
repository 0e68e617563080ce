# yaml-language-server: $schema=../../schemas/workflow.json
name: sync-access
description: Make someone's groups match their HR record. It is a part of onboard and offboard.
tags: [example]
# A part can also be started by itself. This one needs no approval, since nobody chooses the groups.
inputs:
  email: { title: Account, type: string, format: email }
tasks:
  sync:
    title: Sync the directory
    onFailure: ask
    call: { tool: hr.sync_groups, with: { email: "${{ inputs.email }}" } }
  confirm:
    title: Wait for the groups
    needs: [sync]
    call: { tool: hr.get_account, with: { email: "${{ inputs.email }}" } }
    until: output.body.synced
    every: 5s
    timeout: 5m
outputs:
  groups: ${{ tasks.confirm.output.body.groups }}

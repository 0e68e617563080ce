# yaml-language-server: $schema=../../schemas/workflow.json
name: db-access
description: Borrow access to a database for a few hours. It is always taken back.
tags: [example]
limits:
  deadline: 12h # from the request, however late it is approved

inputs:
  database: { title: Database, type: string, enum: [orders, analytics] }
  access: { title: Access, type: string, enum: [read, write], default: read }
  hours: { title: Hours, type: integer, minimum: 1, maximum: 8, default: 1 }
  reason: { title: Reason, type: string, maxLength: 300 }

tasks:
  owners:
    title: Find the owners
    call:
      tool: database.owners
      with:
        database: ${{ inputs.database }}

  review:
    title: Database access
    needs: [owners]
    approval:
      approvers:
        groups: ["${{ tasks.owners.output.group }}"]
      quorum: '${{ inputs.access == "write" ? 2 : 1 }}'
      summary: |
        ${{ run.initiator.name }} wants ${{ inputs.access }} access to the ${{ inputs.database }} database for ${{ inputs.hours }} h.
        Reason: ${{ inputs.reason }}
      remind: 1h
      expires: 8h

  grant:
    title: Grant access
    needs: [review]
    call:
      tool: database.grant
      with:
        database: ${{ inputs.database }}
        access: ${{ inputs.access }}
        user: ${{ run.initiator.email }}
        request: ${{ run.id }}

  hold:
    title: Access is open
    needs: [grant]
    wait:
      for: ${{ inputs.hours }}h
      wakeEarly: true
      wakeLabel: End access now

finally:
  # "attempted" also covers a grant whose answer was lost.
  revoke:
    title: Revoke access
    if: tasks.grant.attempted
    call:
      tool: database.revoke
      with:
        request: ${{ run.id }}

# yaml-language-server: $schema=../../schemas/workflow.json
name: rolling-restart
description: Restart a pool's hosts two at a time, and stop at the first that does not come back.
tags: [example]
audience: channel
lock: { key: "pool/${{ inputs.pool }}", whenHeld: queue }
inputs:
  pool: { title: Pool, type: string, enum: [web, batch, edge] }
tasks:
  list:
    title: List the hosts
    call: { tool: hosts.list, with: { pool: "${{ inputs.pool }}" } }
  review:
    title: Restart the ${{ inputs.pool }} pool
    needs: [list]
    approval: { approvers: { groups: [sre] }, recheck: [list] }
  roll:
    title: Roll through the pool
    needs: [review]
    each:
      in: ${{ tasks.list.output.hosts }}
      as: host
      parallel: 2
      tasks:
        restart:
          title: Restart
          onFailure: ask
          call:
            tool: hosts.restart
            with: { host: "${{ host }}", request: "${{ run.id }}" }
            verify: { tool: hosts.status, with: { host: "${{ host }}" }, happened: output.request == run.id }
        healthy:
          title: Health check
          needs: [restart]
          call: { tool: hosts.status, with: { host: "${{ host }}" } }
          until: output.healthy
          every: 1s
          timeout: 10s # real hosts need minutes
outputs:
  restarted: ${{ size(tasks.roll.output.items) }}

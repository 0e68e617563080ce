# yaml-language-server: $schema=../../schemas/workflow.json
name: canary
description: Try a version on a little traffic, then promote it or roll it back.
tags: [example]
audience: channel
lock: deploy/${{ inputs.service }} # held until any rollback is done
limits:
  deadline: 8h

inputs:
  service: { title: Service, type: string, enum: [api, web] }
  version:
    title: Version
    description: 1.1.0 is healthy, 1.2.0 has errors, and 1.3.0 reports no metrics.
    type: string
    pattern: ^\d+\.\d+\.\d+$
  percent: { title: Percent of traffic, type: integer, minimum: 1, maximum: 50, default: 5 }
  soak: { title: Seconds to soak, type: integer, minimum: 1, maximum: 3600, default: 10 }

tasks:
  review:
    title: Canary review
    approval:
      approvers: { groups: [sre] }
      summary: Send ${{ inputs.percent }}% of ${{ inputs.service }} traffic to ${{ inputs.version }}.
      expires: 4h

  shift:
    title: Shift traffic
    needs: [review]
    call:
      tool: traffic.shift
      with:
        service: ${{ inputs.service }}
        version: ${{ inputs.version }}
        percent: ${{ inputs.percent }}
        deploy: ${{ run.id }}

  soak:
    title: Soak
    needs: [shift]
    wait:
      for: ${{ inputs.soak }}s

  measure:
    title: Measure errors
    needs: [soak]
    call:
      tool: traffic.measure
      with:
        service: ${{ inputs.service }}
    check: output.errorPercent < 1 # a missing metric fails too

  confirm:
    title: Promotion review
    needs: [measure]
    approval:
      approvers: { groups: [sre] }
      summary: >-
        Send all ${{ inputs.service }} traffic to ${{ inputs.version }}.
        The canary failed ${{ tasks.measure.output.errorPercent }}% of ${{ tasks.measure.output.requests }} requests.
      remind: 20m
      expires: 1h # with nobody awake, it is rolled back

  promote:
    title: Promote
    needs: [confirm]
    call:
      tool: traffic.promote
      with:
        service: ${{ inputs.service }}
        version: ${{ inputs.version }}
        deploy: ${{ run.id }}

finally:
  rollback:
    title: Roll back
    if: run.outcome != "completed" && tasks.shift.attempted
    call:
      tool: traffic.rollback
      with:
        service: ${{ inputs.service }}
        deploy: ${{ run.id }}

# yaml-language-server: $schema=../../schemas/workflow.json
name: release
description: Send all of a service's traffic to a version that CI has built.
tags: [example]
audience: channel
lock: { key: "deploy/${{ inputs.service }}", whenHeld: queue } # releases are asked for in order

inputs:
  service: { title: Service, type: string, enum: [api, web] }
  version: { title: Version, type: string, pattern: ^\d+\.\d+\.\d+$ }

tasks:
  review:
    title: Release review
    approval: { approvers: { groups: [sre] }, expires: 4h }
  ship:
    title: Ship
    needs: [review]
    call:
      tool: traffic.release
      with:
        service: ${{ inputs.service }}
        version: ${{ inputs.version }}
        deploy: ${{ run.id }}

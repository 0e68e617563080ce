# yaml-language-server: $schema=../../schemas/workflow.json
name: offboard
description: Close a leaver's account and take their access away, once their manager agrees.
tags: [example]
inputs:
  person: { title: Who is leaving, type: string, format: user }
tasks:
  account:
    title: Find the manager
    call: { tool: hr.get_account, with: { email: "${{ person(inputs.person).email }}" } }
  review:
    title: A colleague leaves
    needs: [account]
    approval:
      approvers: { users: ["${{ tasks.account.output.body.manager }}"] }
      summary: ${{ person(inputs.person).name }} leaves ${{ tasks.account.output.body.team }}.
  close:
    title: Close the account
    needs: [review]
    onFailure: ask
    call: { tool: hr.close_account, with: { email: "${{ tasks.account.output.body.email }}" } }
  access:
    title: Take all access away
    needs: [close]
    workflow: { name: sync-access, inputs: { email: "${{ tasks.account.output.body.email }}" } }
outputs:
  closed: ${{ tasks.account.output.body.email }}

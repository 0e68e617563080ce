# yaml-language-server: $schema=../../schemas/workflow.json
name: onboard
description: Give a new colleague an account and their team's access, once its manager agrees.
tags: [example]
inputs:
  person: { title: New colleague, type: string, format: user }
tasks:
  teams: { title: List the teams, call: { tool: hr.list_teams } }
  pick:
    title: Choose a team
    needs: [teams]
    form:
      fields:
        team: { title: Team, type: string, enum: "${{ tasks.teams.output.body.names }}" }
  team:
    title: Find the manager
    needs: [pick]
    call: { tool: hr.get_team, with: { name: "${{ tasks.pick.output.team }}" } }
  review:
    title: A new colleague
    needs: [team]
    approval:
      approvers: { users: ["${{ tasks.team.output.body.manager }}"] }
      summary: ${{ person(inputs.person).name }} joins ${{ tasks.pick.output.team }}.
  account:
    title: Create the account
    needs: [review]
    onFailure: ask
    call:
      tool: hr.create_account
      with: { email: "${{ person(inputs.person).email }}", team: "${{ tasks.pick.output.team }}" }
  access:
    title: Give the team's access
    needs: [account]
    workflow: { name: sync-access, inputs: { email: "${{ person(inputs.person).email }}" } }
outputs:
  account: ${{ tasks.account.output.body.email }}
  groups: ${{ tasks.access.output.groups }}

# yaml-language-server: $schema=../../schemas/workflow.json
name: fix-bug
description: A coding agent fixes a reported bug, and a reviewer's approval commits it.
tags: [example]
inputs:
  report: { title: Bug report, type: string, format: multiline }
tasks:
  fix:
    worker: # the initiator confirms each command that the agent asks to run
      pool: coding
      prompt: "Fix this bug and run the tests. Do not commit.\n\n${{ inputs.report }}"
  review:
    needs: [fix]
    approval: { approvers: { groups: [approvers] }, changes: fix }
    show:
      - diff: ${{ tasks.fix.output.diff }}
  commit: # the tree names the very files that were reviewed
    needs: [review]
    call:
      tool: git.commit
      with:
        branch: ${{ tasks.fix.output.branch }}
        tree: ${{ tasks.fix.output.tree }}
        message: ${{ inputs.report }}

# yaml-language-server: $schema=../../schemas/workflow.json
name: sql
description: Run one SQL statement on production, once someone else has seen its plan.
tags: [example]
inputs:
  reason: { title: Reason, type: string, maxLength: 300 }
  sql: { title: SQL, description: One statement, type: string, format: code, optional: true }
  file: { title: SQL file, description: In place of pasting, type: string, format: file, optional: true }
tasks:
  single: # EXPLAIN covers only the first statement, so a second one would run unapproved
    title: Refuse all but one statement
    if: |-
      has(inputs.sql) == has(inputs.file) ||
      (has(inputs.sql) ? inputs.sql : fileText(inputs.file)).matches(r";\s*\S")
    say: Either paste the SQL or upload it, with no semicolon but a last one.
    check: "false"
  plan:
    title: Get the plan
    needs: [single]
    call:
      tool: readonly.execute_sql
      with: # the options keep ANALYZE out, and without costs the plan does not drift
        sql: "EXPLAIN (COSTS OFF) ${{ has(inputs.sql) ? inputs.sql : fileText(inputs.file) }}"
  review:
    title: SQL on production
    needs: [plan]
    approval: { approvers: { groups: [sre] }, summary: "${{ inputs.reason }}", recheck: [plan] }
    show:
      - title: Plan
        code: ${{ fromJson(tasks.plan.output.text).data.rows.map(row, row["QUERY PLAN"]).join("\n") }}
  execute:
    title: Run the statement
    needs: [review]
    call:
      tool: production.execute_sql
      with: { sql: "${{ has(inputs.sql) ? inputs.sql : fileText(inputs.file) }}" }
    show: [{ title: Rows, table: "${{ fromJson(output.text).data.rows }}" }]
outputs:
  rows: ${{ fromJson(tasks.execute.output.text).data.count }}

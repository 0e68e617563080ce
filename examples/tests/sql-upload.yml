# yaml-language-server: $schema=../../schemas/test.json
name: An uploaded statement is the one that is explained and run
workflow: sql
inputs: { reason: Count the orders., file: count.sql }
files:
  count.sql: SELECT count(*) FROM orders

mocks:
  readonly.execute_sql:
    result: '{ "data": { "rows": [{ "QUERY PLAN": "Aggregate" }] } }'
  production.execute_sql:
    result: '{ "data": { "rows": [{ "count": 2000 }], "count": 1 } }'

steps:
  - approve: review

expect:
  status: completed
  calls:
    - { tool: readonly.execute_sql, with: { sql: EXPLAIN (COSTS OFF) SELECT count(*) FROM orders } }
    - tool: readonly.execute_sql # the recheck
    - { tool: production.execute_sql, with: { sql: SELECT count(*) FROM orders } }

# yaml-language-server: $schema=../../schemas/test.json
name: A changed plan needs a new approval, and the statement runs once
workflow: sql
inputs:
  reason: Release the stuck orders.
  sql: UPDATE orders SET status = 'paid' WHERE status = 'stuck' RETURNING id;

mocks:
  readonly.execute_sql:
    - result: '{ "data": { "rows": [{ "QUERY PLAN": "Index Scan using by_status on orders" }] } }'
    - result: '{ "data": { "rows": [{ "QUERY PLAN": "Seq Scan on orders" }] } }'
  production.execute_sql:
    result: '{ "data": { "rows": [{ "id": 7 }, { "id": 407 }], "count": 2 } }'

steps:
  - { approve: review, as: initiator, refused: true }
  - approve: review
  - expect: { status: awaiting_approval, tasks: { execute: pending } }
  - approve: review

expect:
  status: completed
  outputs: { rows: 2 }
  tasks:
    execute:
      calls:
        - tool: production.execute_sql
          with: { sql: UPDATE orders SET status = 'paid' WHERE status = 'stuck' RETURNING id; }

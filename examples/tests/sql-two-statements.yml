# yaml-language-server: $schema=../../schemas/test.json
name: A second statement reaches no connection
workflow: sql
inputs:
  reason: Tidy up.
  sql: SELECT * FROM orders; DELETE FROM orders;

expect:
  status: failed
  tasks: { single: failed }
  calls: []

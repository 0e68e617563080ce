# yaml-language-server: $schema=../../schemas/test.json
name: A notice that nobody approves is never written
workflow: announce
inputs: { service: web, message: Pages may not load. }

steps:
  - wait: 3d
  - expect: { status: awaiting_approval }
  - expire: review

expect:
  status: failed
  tasks: { review: failed, publish: skipped }
  calls: []
  elapsed: 7d

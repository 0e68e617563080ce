# yaml-language-server: $schema=../../schemas/test.json
name: An alert resolves while the agents wait for an answer
workflow: incident
event:
  body: { status: firing, groupKey: checkout, commonLabels: { service: checkout } }

replies:
  health: { ask: { question: What do customers notice? } }
  logs: { finish: { summary: Nothing stands out. } }

steps:
  - expect: { status: needs_input }
  - event:
      body: { status: resolved, groupKey: checkout }

expect: { status: canceled, calls: [] }

# yaml-language-server: $schema=../../schemas/test.json
name: Two agents investigate slow checkouts
workflow: incident
inputs:
  service: checkout
  alert: Checkout has been slow since 09:10 UTC.

mocks:
  fleet.health:
    - result: { replicas: 2, requestsPerSecond: 450, loadPercent: 225, healthy: false }
    - result: { requestsPerSecond: 450, healthy: true }
  fleet.scale: { result: { healthy: true } }
  logs.search: { error: The log store is down. }

replies:
  health:
    - text: I will start with the service's own numbers.
      calls: [{ tool: fleet.health, with: { service: checkout } }]
    - text: >-
        Checkout gets 450 requests a second on 2 replicas, which is **225%** of what they can serve.
        If orders still go through, people are only annoyed. If some time out, we are losing sales.
        I cannot see payments from here, so I need your help.
      ask:
        question: Are orders failing, or only slow?
        suggestions:
          - They are only slow, at about 8 seconds each.
          - About one in ten times out.
    - text: Thank you. With that I have what I need to hand over to the diagnosis.
      finish: { summary: "Checkout is at 225% load, and everyone who buys is affected." }
  logs:
    - calls: [{ tool: logs.search, with: { text: checkout } }]
    - finish:
        outcome: failed
        summary: The log store is down, so I cannot say when this began.
  diagnose:
    - calls: [{ tool: search_knowledge, with: { query: slow under load } }]
    - text: |
        This fits `runbooks/overload.md`:

        - Load is far over 100%, and requests queue up.
        - 450 requests a second need **6 replicas** to stay under 80% load.

        Without the logs I cannot rule out a bad release.
      finish:
        summary: Checkout is overloaded.
        output:
          { cause: Too few replicas for the traffic., runbook: runbooks/overload.md, needsScaling: true }
  mitigate:
    - text: I propose 6 replicas, which would bring load down to 75%.
      calls: [{ tool: fleet.scale, with: { replicas: 6 } }]
    - calls: [{ tool: fleet.health, with: { service: checkout } }]
    - finish: { summary: Checkout is healthy again. }
  timeline:
    - calls:
        - tool: write_file
          with:
            name: timeline.md
            content: |
              # Slow checkouts

              1. At 09:10 UTC checkout slowed down, at 225% load on 2 replicas.
              2. The logs could not be reached, so the trigger is unknown.
              3. The overload runbook fitted, and more replicas were proposed for approval.
              4. Checkout recovered.
    - finish: { summary: Checkout has recovered. The timeline is in `timeline.md`. }

repliesIfRejected:
  mitigate:
    finish: { summary: "The fix was not approved, so I changed nothing. Checkout is still overloaded." }
  timeline:
    - calls:
        - tool: write_file
          with:
            name: timeline.md
            content: |
              # Slow checkouts

              1. At 09:10 UTC checkout slowed down, at 225% load on 2 replicas.
              2. The logs could not be reached, so the trigger is unknown.
              3. The overload runbook fitted, and more replicas were proposed for approval.
              4. That was not approved. Checkout is still slow.
    - finish: { summary: Checkout is still slow. The timeline is in `timeline.md`. }

steps:
  - expect:
      status: needs_input
      tasks: { health: in_progress, logs: failed, diagnose: pending }
  - answer: health
    text: About one in ten times out.
  - { edit: mitigate, values: { replicas: 20 }, refused: true }
  - { edit: mitigate, values: { replicas: 7 } }

expect:
  status: completed
  tasks:
    mitigate:
      calls:
        - { tool: fleet.scale, with: { service: checkout, replicas: 7 } }
        - tool: fleet.health
    timeline: completed

# yaml-language-server: $schema=../schemas/config.json

# Only workflows with agent tasks need a model. Its key goes in .env, beside this file.
models:
  default:
    provider: anthropic # or openai, or google
    model: claude-sonnet-5-5
    apiKey: ${{ env.ANTHROPIC_API_KEY }}
    # For a local model, such as one in Ollama, use these three lines instead:
    # provider: openai-compatible
    # model: qwen3
    # baseUrl: http://localhost:11434/v1

# These Slack user groups exist in the playground. In your workspace, name your own.
roles:
  admin: { groups: [platform] }
  developer: { groups: [developers] }
  reviewer: { groups: [reviewers] }

mcpServers:
  # The official filesystem server comes with Threadrun. It can reach only the folder in args.
  files:
    command: mcp-server-filesystem
    args: [files]
    # It remembers nothing between calls. Leave this out for a server that does, such as a browser.
    session: shared
    risk: { list_directory: read, read_text_file: read, write_file: write }

  # The rest of this file is for the other examples.
  # An idempotent tool is sent again after a crash, so nobody has to be awake to decide.
  database:
    command: node
    args: [servers/database.mjs]
    session: shared
    risk: { owners: read, grant: write, revoke: write }
    idempotent: [grant, revoke]
  traffic:
    command: node
    args: [servers/traffic.mjs]
    session: shared
    risk: { measure: read, shift: write, promote: write, rollback: write }
    idempotent: [shift, promote, rollback]
  fleet:
    command: node
    args: [servers/fleet.mjs]
    session: shared
    risk: { health: read, scale: write }
    idempotent: [scale]
  logs:
    command: node
    args: [servers/logs.mjs]
    session: shared
    risk: { search: read }
  hosts:
    command: node
    args: [servers/hosts.mjs]
    session: shared
    risk: { list: read, status: read, restart: write }
  git:
    command: node
    args: [servers/git.mjs]
    session: shared
    risk: { commit: write }
    idempotent: [commit]
  # Two connections to one database. Only a connection that cannot write may be called a read.
  readonly:
    command: node
    args: [servers/orders.mjs, --read-only]
    session: shared
    risk: { execute_sql: read }
  production:
    command: node
    args: [servers/orders.mjs]
    session: shared
    risk: { execute_sql: destructive }
  # Each person signs in to this one. The playground serves it, and its provider.
  tickets:
    url: http://127.0.0.1:3091/mcp
    auth: { as: person, scopes: [read, write] }
    session: shared
    risk: { create_ticket: write }

# A plain HTTP API, which `npm start` serves from servers/hr.mjs. A real one takes its token under headers.
httpServers:
  hr:
    url: http://127.0.0.1:3090
    tools:
      list_teams: GET /teams
      get_team: GET /teams/{name}
      get_account: GET /accounts/{email}
      create_account: POST /accounts
      close_account: DELETE /accounts/{email}
      sync_groups: POST /accounts/{email}/sync
    idempotent: [close_account, sync_groups]

# Whose API tokens may run `threadrun worker --pool coding`.
workerPools:
  coding: { groups: [developers] }

# Alertmanager starts incidents at POST /hooks/alerts, with this token.
webhooks:
  alerts:
    as: initiator@example.com
    verify: { bearer: "${{ env.ALERT_TOKEN }}" }

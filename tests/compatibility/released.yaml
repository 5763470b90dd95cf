# What the release (commit ea50d5d) offered, written out from its code and its manual. Nothing is ever taken out.

imports:
  approvals.preview:Fact: [label, own_label, value, kind, origin, external, resembles]
  approvals.preview:Preview: [title, account, facts, body, body_kind, marks, bound, light, agent, done]
  approvals.base.phrases:phrase: [text]
  approvals.base.phrases:translated: [text]
  assistant.tools:Agent: [name, description, prompt, tools]
  assistant.tools:Args: []
  assistant.tools:Context: [user, client, call_id, progress, approval_id, approved]
  assistant.tools:Download: [filename, text]
  assistant.tools:GuardedTool: [name, label, args, provider, scopes, offered, example, preview, perform, reconcile, decider]
  assistant.tools:ReadTool: [name, label, args, provider, scopes, offered, example, run]
  assistant.tools:Result: [data, sources, download]
  assistant.tools:Source: [label, name, text, at]
  assistant.tools:Started: [kind, reference]
  assistant.tools:Tool: [name, label, args, provider, scopes, offered, example]
  assistant.tools:ToolError: []
  assistant.integrations.replies:parse: [shape, data, service]
  assistant.integrations.paging:take: [items, show, page, limit]
  assistant.integrations.paging:take_text: [name, text, page]
  assistant.integrations.times:Time: []
  assistant.integrations.times:local: [time, zone]
  assistant.integrations.endpoints:Endpoint: []
  assistant.identity.providers:Provider: []
  assistant.chat.calls:finish: [call_id, result, succeeded]
  assistant.demo.service:Service: [practice]
  assistant.demo.practice:Practice: [for_people, zone]
  assistant.demo.seed:seed: [practice]
  assistant.demo.model.rules:RULES: []

commands:
- apikeys create --scope SCOPE [--label LABEL] name
- apikeys list [--json] [name]
- apikeys revoke ID
- approvals list [--json] [--status {pending,approved,rejected,expired,cancelled}] [--as NAME] [--limit LIMIT]
- approvals show --as NAME id
- approvals approve --as NAME [--comment COMMENT] id
- approvals reject --as NAME [--comment COMMENT] id
- audit verify [--head HEAD]
- audit export [--format {csv,jsonl}] [--person PERSON] [--action ACTION] [--recipient RECIPIENT] [--event EVENT] [--outcome OUTCOME] [--since SINCE] [--until UNTIL]
- backup create [--without-keys] file
- backup restore [--move] file
- chat [--conversation ID] name [message]
- connections import name provider
- connections revoke name provider
- connections list [--json] [name]
- demo [--port PORT]
- doctor [--json]
- messages [--language LANGUAGE] [--fill FILL]
- policy add --decider DECIDER [--quorum QUORUM] [--when {external,untrusted,destructive}] [--expires SECONDS] pattern
- policy list [--json]
- policy remove rule
- policy stop
- policy resume
- policy self-approval {on,off}
- sandbox build [--base BASE] [--oh-my-opencode] [--network NETWORK] [--if-changed]
- sandbox reap
- scheduler
- serve [--host HOST] [--port PORT]
- tasks submit [--dir FOLDER] [--no-plan] [--output OUTPUT] name instructions
- tasks list [--json] [name]
- tasks abort [--user USER] task_id
- users add [--email EMAIL] [--full-name FULL_NAME] [--admin] [--group GROUP] [--timezone TIMEZONE] name
- users list [--json]
- users roles [--admin {yes,no}] [--join GROUP] [--leave GROUP] name
- users link name
- users offboard name
- users reinstate name
- vault rotate
- web [--host HOST] [--port PORT]
- worker [--queue {celery,sandbox}]

settings:
- DATABASE_URL
- DEPUTY_AUDIT_KEY
- DEPUTY_BANNER
- DEPUTY_BASE_URL
- DEPUTY_DAILY_TOKENS
- DEPUTY_DATABASE_CONNECTIONS
- DEPUTY_DATA_DIR
- DEPUTY_EMAIL_FROM
- DEPUTY_ENTRA_ALLOWED_TENANTS
- DEPUTY_ENTRA_CLIENT_ID
- DEPUTY_ENTRA_CLIENT_SECRET
- DEPUTY_ENTRA_TENANT
- DEPUTY_ENTRA_URL
- DEPUTY_ENV_FILE
- DEPUTY_EXTENSIONS
- DEPUTY_FEISHU_APPLINK_URL
- DEPUTY_FEISHU_APP_ID
- DEPUTY_FEISHU_APP_SECRET
- DEPUTY_FEISHU_ENCRYPT_KEY
- DEPUTY_FEISHU_URL
- DEPUTY_FEISHU_VERIFICATION_TOKEN
- DEPUTY_GITEE_CLIENT_ID
- DEPUTY_GITEE_CLIENT_SECRET
- DEPUTY_GITEE_URL
- DEPUTY_GITHUB_API_URL
- DEPUTY_GITHUB_CLIENT_ID
- DEPUTY_GITHUB_CLIENT_SECRET
- DEPUTY_GITHUB_MCP_URL
- DEPUTY_GITHUB_ORGANIZATIONS
- DEPUTY_GITHUB_URL
- DEPUTY_GRAPH_URL
- DEPUTY_HISTORY_CHARACTERS
- DEPUTY_HTTP_HOSTS
- DEPUTY_HUAWEICLOUD_IAM_URL
- DEPUTY_HUAWEICLOUD_STS_URL
- DEPUTY_INTERNAL_DOMAINS
- DEPUTY_LEASE_SECONDS
- DEPUTY_LINK_HOURS
- DEPUTY_LLM_KEY
- DEPUTY_LLM_MODEL
- DEPUTY_LLM_SILENCE_SECONDS
- DEPUTY_LLM_URL
- DEPUTY_LOG_JSON
- DEPUTY_LOG_LEVEL
- DEPUTY_MCP_SECONDS
- DEPUTY_MESSAGES_PER_MINUTE
- DEPUTY_METRICS_TOKEN
- DEPUTY_OTLP_URL
- DEPUTY_RETENTION_DAYS
- DEPUTY_RUN_SECONDS
- DEPUTY_RUN_STEPS
- DEPUTY_SANDBOX_ARTIFACT_DAYS
- DEPUTY_SANDBOX_AUTO_APPROVE
- DEPUTY_SANDBOX_BROKER_DIR
- DEPUTY_SANDBOX_BROKER_VOLUME
- DEPUTY_SANDBOX_CONTEXT_TOKENS
- DEPUTY_SANDBOX_EGRESS_HOSTS
- DEPUTY_SANDBOX_HOST
- DEPUTY_SANDBOX_IMAGE
- DEPUTY_SANDBOX_LOCAL_FOLDERS
- DEPUTY_SANDBOX_MAX_CPU
- DEPUTY_SANDBOX_MAX_DECISION_SECONDS
- DEPUTY_SANDBOX_MAX_MEMORY_MB
- DEPUTY_SANDBOX_MAX_PIDS
- DEPUTY_SANDBOX_MAX_SECONDS
- DEPUTY_SANDBOX_MODELS
- DEPUTY_SANDBOX_QUEUED
- DEPUTY_SANDBOX_QUEUED_PER_USER
- DEPUTY_SANDBOX_RUNNING
- DEPUTY_SANDBOX_RUNNING_PER_USER
- DEPUTY_SANDBOX_SOURCE_HOSTS
- DEPUTY_SANDBOX_TOKEN_BUDGET
- DEPUTY_SANDBOX_WORKSPACE_MB
- DEPUTY_SECRET_KEY
- DEPUTY_SESSION_HOURS
- DEPUTY_SIGN_IN_METHODS
- DEPUTY_SMTP_HOST
- DEPUTY_SMTP_PASSWORD
- DEPUTY_SMTP_PORT
- DEPUTY_SMTP_SECURITY
- DEPUTY_SMTP_USER
- DEPUTY_VAULT_KEYS
- DEPUTY_WEBHOOK_SECRET
- DEPUTY_WEBHOOK_URL
- DEPUTY_WORKER_THREADS
- DOCKER_HOST
- REDIS_URL
- XDG_DATA_HOME

api:
  POST /invocations: []
  GET /api/runs/{run_id}: []
  POST /api/runs/{run_id}/cancel: []
  POST /api/runs/{run_id}/retry: []
  GET /api/conversations: [q, archived, cursor, limit]
  POST /api/conversations: []
  GET /api/conversations/{conversation_id}: []
  PATCH /api/conversations/{conversation_id}: []
  DELETE /api/conversations/{conversation_id}: []
  GET /api/conversations/{conversation_id}/messages: [cursor, limit]
  GET /health: []
  GET /ping: []
  GET /ready: []
  POST /tasks: []
  GET /tasks: [status, cursor, limit]
  GET /tasks/{task_id}: []
  DELETE /tasks/{task_id}: []
  GET /tasks/{task_id}/events: []
  POST /tasks/{task_id}/decisions: []
  POST /tasks/{task_id}/abort: []
  GET /tasks/{task_id}/artifacts: []
  GET /tasks/{task_id}/artifacts/{artifact_id}: []
  GET /api/approvals: [status, cursor, limit]
  GET /api/approvals/{id}: []
  POST /api/approvals/{id}/decision: []
  POST /api/approvals/{id}/edit: []
  POST /api/approvals/{id}/withdraw: []

pages:
- /
- /account/
- /account/keys/
- /account/keys/<uuid:key_id>/revoke/
- /account/sign-in/<slug:provider>/add/
- /account/sign-in/<slug:provider>/remove/
- /admin/
- /admin/approvals/approval/
- /admin/approvals/approval/<uuid:id>/change/
- /admin/approvals/approval/<uuid:id>/checked/
- /admin/approvals/rule/
- /admin/approvals/rule/<path:object_id>/change/
- /admin/approvals/switches/
- /admin/audit/entry/
- /admin/audit/entry/<int:seq>/
- /admin/audit/entry/export.<slug:format>
- /admin/auth/group/
- /admin/auth/group/<path:object_id>/change/
- /admin/autocomplete/
- /admin/huaweicloud/agency/
- /admin/huaweicloud/agency/<path:object_id>/change/
- /admin/identity/apikey/
- /admin/identity/apikey/<path:object_id>/change/
- /admin/identity/connection/
- /admin/identity/connection/<path:object_id>/change/
- /admin/identity/user/
- /admin/identity/user/<path:object_id>/change/
- /admin/jsi18n/
- /admin/login/
- /admin/logout/
- /admin/mcp/server/
- /admin/mcp/server/<path:object_id>/change/
- /admin/monitoring/sample/
- /admin/operations/operation/
- /admin/operations/operation/<path:object_id>/change/
- /admin/sandbox/task/
- /admin/sandbox/task/<path:object_id>/change/
- /approvals/
- /approvals/<uuid:id>/
- /approvals/<uuid:id>/card/
- /approvals/<uuid:id>/edit/
- /approvals/waiting/
- /chat/<uuid:conversation_id>/
- /chat/<uuid:conversation_id>/earlier/
- /chat/<uuid:conversation_id>/export/
- /chat/<uuid:conversation_id>/files/<uuid:call_id>/
- /chat/list/
- /coding/
- /coding/<uuid:pk>/
- /coding/<uuid:pk>/card/
- /connections/
- /connections/<slug:provider>/
- /connections/<slug:provider>/disconnect/
- /docs
- /feishu/
- /feishu/events
- /feishu/linked/
- /feishu/unlink/
- /invocations/playground
- /invocations/playground/
- /invocations/playground/<uuid:conversation_id>
- /invocations/playground/<uuid:conversation_id>/delete
- /invocations/playground/<uuid:conversation_id>/stop
- /invocations/playground/tools/<agent>/<name>
- /language/
- /memory/
- /memory/<int:memory_id>/
- /memory/<int:memory_id>/delete/
- /metrics
- /oauth/<slug:provider>/callback/
- /openapi.json
- /setup/
- /sign-in/
- /sign-in/<slug:provider>/
- /sign-in/link/<slug:token>/
- /sign-out/

tools:
  list_emails: [folder, unread_only, since, before, limit, page]
  get_email: [email_id, page]
  search_emails: [query, limit, page]
  send_email: [to, subject, body, cc]
  reply_to_email: [email_id, body, reply_all]
  list_calendar_events: [start_time, end_time, limit, page]
  get_calendar_event: [event_id, page]
  search_calendar_events: [query, start_time, end_time, limit, page]
  github_list_repositories: [private, limit, page]
  github_list_repo_contents: [private, owner, repo, path, ref, page, limit]
  github_get_file_content: [private, owner, repo, path, ref, page]
  github_search_code: [private, query, limit, page]
  github_star_repository: [owner, repo]
  github_search_activity: [start_at, end_at, event_types, repository, private, limit, page]
  github_get_activity_detail: [event_type, repository, external_id, page]
  gitee_list_repositories: [query, visibility, limit, page]
  huaweicloud_list_iam_users: [limit, page]
  start_coding_task: [instructions, repository, ref, mcp_servers]
  remember: [text]
  forget: [memory_id]
  request_approval: [description]
  list_operations: []
  run_operation: [name, parameters]
  generate_report: [report_type, start_date, end_date, sources]
  transfer_to_agent: [agent, task]

agents:
- operations

tasks:
  approvals.tasks.deliver_notice: [notice_id]
  approvals.tasks.sweep: []
  approvals.tasks.sweep_leavers: []
  approvals.tasks.sweep_notices: []
  assistant.abilities.coding.tasks.sweep: []
  assistant.agent.tasks.advance: [run_id]
  assistant.agent.tasks.reconcile: [call_id]
  assistant.agent.tasks.settle: [approval_id]
  assistant.agent.tasks.sweep: []
  assistant.agent.tasks.sweep_slowly: []
  assistant.feishu.tasks.collect: [conversation_id]
  assistant.feishu.tasks.handle: [open_id]
  assistant.feishu.tasks.send: [open_id]
  assistant.feishu.tasks.sweep: []
  assistant.feishu.tasks.tidy: []
  assistant.identity.tasks.forget_expired: []
  assistant.integrations.mcp.tasks.refresh_server: [server_id]
  assistant.integrations.mcp.tasks.refresh_servers: []
  assistant.monitoring.tasks.heartbeat: []
  assistant.upkeep.tasks.tidy: []
  sandbox.tasks.advance: [task_id]
  sandbox.tasks.sweep: []
  sandbox.tasks.tidy: []

# What cards say after success.
done_labels: [Accepted by the endpoint, Allowed, Decision recorded, Forgotten, Remembered, Starred, Started]

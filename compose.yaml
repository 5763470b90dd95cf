# The scaled deployment on one host. docs/running/install.md says what goes in .env and in tls/.
name: deputy

x-environment: &environment
  DEPUTY_BASE_URL: ${DEPUTY_BASE_URL:?Set it in .env to the https address that people open}
  DEPUTY_SECRET_KEY: ${DEPUTY_SECRET_KEY:?Set it in .env; see docs/running/install.md}
  DEPUTY_AUDIT_KEY: ${DEPUTY_AUDIT_KEY:?Set it in .env; see docs/running/install.md}
  DEPUTY_VAULT_KEYS: ${DEPUTY_VAULT_KEYS:?Set it in .env; see docs/running/install.md}
  DATABASE_URL: postgresql://deputy:${POSTGRES_PASSWORD:?Set it in .env; see docs/running/install.md}@postgres/deputy
  REDIS_URL: redis://:${REDIS_PASSWORD:?Set it in .env; see docs/running/install.md}@redis
  DEPUTY_DATA_DIR: /var/lib/deputy
  DEPUTY_LOG_JSON: ${DEPUTY_LOG_JSON:-true}

x-service: &service
  restart: unless-stopped
  logging:
    driver: json-file
    options: {max-size: 20m, max-file: "5"}

x-deputy: &deputy
  <<: *service
  image: deputy
  pull_policy: never  # It is built here; an image of that name in a registry is somebody else's.
  env_file: .env
  environment: *environment
  init: true
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  tmpfs: ["/tmp:mode=1777"]
  volumes: ["data:/var/lib/deputy"]
  networks: [front, back]
  stop_grace_period: 30s  # A worker takes up to 20 to hand its runs over and finish its actions.
  depends_on:
    migrate: {condition: service_completed_successfully}
    redis: {condition: service_healthy}

services:
  nginx:
    <<: *service
    image: nginx:stable-alpine
    ports: ["80:80", "443:443"]
    volumes:
      - ./config/nginx.conf:/etc/nginx/conf.d/default.conf:ro
      - ./tls:/etc/nginx/tls:ro
    networks: [front]
    depends_on:
      web: {condition: service_healthy}

  web:
    <<: *deputy
    command: [web, --host, 0.0.0.0]
    deploy: {replicas: 2}
    healthcheck:
      test: [CMD, python, -c, "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8000); c.request('GET', '/ready?workers=false'); exit(c.getresponse().status != 200)"]
      interval: 10s
      timeout: 5s
      start_period: 60s

  worker:
    <<: *deputy
    command: [worker]
    deploy: {replicas: 2}

  # The Docker socket is as good as root on the host, so this service alone has it. It serves no port.
  sandbox:
    <<: *deputy
    command: [worker, --queue, sandbox]
    group_add: ["${DOCKER_GID:?Set it in .env to the group id of the Docker socket}"]
    environment:
      <<: *environment
      DOCKER_HOST: unix:///var/run/docker.sock
      DEPUTY_SANDBOX_HOST: compose  # A container's own name changes, and its tasks would wait for the old one.
      DEPUTY_SANDBOX_BROKER_DIR: /var/lib/deputy-broker
      DEPUTY_SANDBOX_BROKER_VOLUME: ${COMPOSE_PROJECT_NAME}_broker
    volumes:
      - data:/var/lib/deputy
      - broker:/var/lib/deputy-broker
      - ${DOCKER_SOCKET:-/var/run/docker.sock}:/var/run/docker.sock

  migrate:
    <<: *deputy
    build: .
    command: [migrate]
    restart: "no"
    networks: [back]
    depends_on:
      postgres: {condition: service_healthy}

  postgres:
    <<: *service
    image: postgres:15
    command: [postgres, -c, max_connections=200]
    environment:
      POSTGRES_USER: deputy
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    shm_size: 256m
    volumes: ["postgres:/var/lib/postgresql/data"]
    networks: [back]
    healthcheck:
      # Over TCP: while it sets a new database up, it listens on its socket only.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, deputy]
      interval: 5s
      start_period: 60s

  # It holds only messages that say "look at this row", so it stores nothing.
  redis:
    <<: *service
    image: redis:7.0
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD}
    networks: [back]
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 5s

networks:
  front:
  back:
    internal: true

volumes:
  data:  # Artifacts: the sandbox worker writes them, and the web processes serve them.
  broker:  # The socket that is a sandbox's one way out.
  postgres:

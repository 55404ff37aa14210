# Copy .env.example to .env and fill it in, then: docker compose up --build --wait
name: crowdwise

x-crowdwise: &crowdwise
  build: .
  init: true
  restart: unless-stopped
  volumes:
    # Pretrained models, which the worker and the API share.
    - data:/data
  # For a language model or a webhook's receiver on the host. Linux lacks this name otherwise.
  extra_hosts: ["host.docker.internal:host-gateway"]
  depends_on:
    postgres: {condition: service_healthy}
    redis: {condition: service_healthy}

x-connections: &connections
  CROWDWISE_DATABASE_URL: postgresql://crowdwise@postgres:5432/crowdwise
  # Kept out of the URL, where characters such as @ and % would change its meaning.
  PGPASSWORD: &password ${POSTGRES_PASSWORD:?set it in .env, as .env.example shows}
  CROWDWISE_BROKER_URL: redis://redis:6379/0
  CROWDWISE_PICTURE_HOSTS: ${CROWDWISE_PICTURE_HOSTS:-}
  CROWDWISE_S3_ENDPOINT: ${CROWDWISE_S3_ENDPOINT:-}
  CROWDWISE_S3_ACCESS_KEY: ${CROWDWISE_S3_ACCESS_KEY:-}
  CROWDWISE_S3_SECRET_KEY: ${CROWDWISE_S3_SECRET_KEY:-}
  CROWDWISE_S3_REGION: ${CROWDWISE_S3_REGION:-}
  CROWDWISE_S3_BUCKETS: ${CROWDWISE_S3_BUCKETS:-}
  CROWDWISE_ENDPOINT_HOSTS: ${CROWDWISE_ENDPOINT_HOSTS:-}
  CROWDWISE_LOG_FORMAT: ${CROWDWISE_LOG_FORMAT:-}

services:
  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: crowdwise
      POSTGRES_DB: crowdwise
      POSTGRES_PASSWORD: *password
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, since the image's first-run set-up already answers on the socket.
      test: [CMD, pg_isready, --host, postgres, --port, "5432", --username, crowdwise]
      interval: 5s
      timeout: 5s
      start_period: 60s

  redis:
    image: redis:7
    restart: unless-stopped
    # Nothing here needs to last: a job is a row in PostgreSQL, and a message only a hint.
    command: [redis-server, --port, "6379", --save, "", --appendonly, "no"]
    healthcheck:
      test: [CMD, redis-cli, -e, -h, redis, -p, "6379", ping]
      interval: 5s
      timeout: 5s

  api:
    <<: *crowdwise
    command: [crowdwise, serve, --host, 0.0.0.0, --port, "8000"]
    environment:
      <<: *connections
      CROWDWISE_ADMIN_TOKEN: ${CROWDWISE_ADMIN_TOKEN:?set it in .env, as .env.example shows}
      CROWDWISE_PUBLIC_URL: ${CROWDWISE_PUBLIC_URL:-}
      CROWDWISE_OIDC_ISSUER: ${CROWDWISE_OIDC_ISSUER:-}
      CROWDWISE_OIDC_CLIENT_ID: ${CROWDWISE_OIDC_CLIENT_ID:-}
      CROWDWISE_OIDC_CLIENT_SECRET: ${CROWDWISE_OIDC_CLIENT_SECRET:-}
      CROWDWISE_OIDC_DOMAINS: ${CROWDWISE_OIDC_DOMAINS:-}
      CROWDWISE_OIDC_GROUPS: ${CROWDWISE_OIDC_GROUPS:-}
      CROWDWISE_OIDC_ADMIN_GROUPS: ${CROWDWISE_OIDC_ADMIN_GROUPS:-}
      CROWDWISE_OIDC_MANAGER_GROUPS: ${CROWDWISE_OIDC_MANAGER_GROUPS:-}
      CROWDWISE_OIDC_GROUPS_CLAIM: ${CROWDWISE_OIDC_GROUPS_CLAIM:-}
      CROWDWISE_OIDC_SCOPES: ${CROWDWISE_OIDC_SCOPES:-}
      CROWDWISE_PASSWORDS: ${CROWDWISE_PASSWORDS:-}
      FORWARDED_ALLOW_IPS: ${FORWARDED_ALLOW_IPS:-127.0.0.1,::1}
      CROWDWISE_TEXT_ENCODER: ${CROWDWISE_TEXT_ENCODER:-}
      CROWDWISE_IMAGE_ENCODER: ${CROWDWISE_IMAGE_ENCODER:-}
    ports:
      - ${CROWDWISE_LISTEN:-127.0.0.1:8000}:8000
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - import httpx2; httpx2.get("http://127.0.0.1:8000/health", trust_env=False).raise_for_status()
      interval: 10s
      timeout: 10s
      start_period: 60s

  worker:
    <<: *crowdwise
    command: [crowdwise, worker]
    environment:
      <<: *connections
      CROWDWISE_LLM_KEYS: ${CROWDWISE_LLM_KEYS:-}
    # Time to finish a retrain. One that is cut off is run again.
    stop_grace_period: 60s
    healthcheck:
      test:
        - CMD-SHELL
        - celery --broker "$$CROWDWISE_BROKER_URL" inspect ping --timeout 5 --destination "celery@$$(hostname)"
      interval: 30s
      timeout: 20s
      start_period: 60s

volumes:
  data:
  postgres:

# Set POSTGRES_PASSWORD, TRIBUTARY_ADMIN_TOKEN and TRIBUTARY_MASTER_KEY, in the environment or in a .env file beside
# this one, each to the output of `openssl rand -hex 32`. Keep the master key: stored secrets are lost without it.
name: tributary

x-tributary: &tributary # The image's health check calls /readyz.
  build:
    context: .
    dockerfile: infra/Dockerfile
  init: true
  restart: unless-stopped
  stop_grace_period: 45s
  cap_drop: [ALL]
  security_opt: ['no-new-privileges:true']
  environment:
    DATABASE_URL: postgresql://tributary@postgres/tributary
    # Apart from the URL, so that it may hold any character.
    PGPASSWORD: ${POSTGRES_PASSWORD:?set it to the output of openssl rand -hex 32}
    REDIS_URL: redis://redis
    TRIBUTARY_ADMIN_TOKEN: ${TRIBUTARY_ADMIN_TOKEN:?set it to the output of openssl rand -hex 32}
    TRIBUTARY_MASTER_KEY: ${TRIBUTARY_MASTER_KEY:?set it to the output of openssl rand -hex 32}
    TRIBUTARY_PUBLIC_URL: ${TRIBUTARY_PUBLIC_URL:-http://127.0.0.1:8402}
    TRIBUTARY_ALLOW_TARGETS:
    TRIBUTARY_LOG_LEVEL:
    TRIBUTARY_RETENTION_DAYS:
    TRIBUTARY_INGEST_RATE:
    TRIBUTARY_API_RATE:
    TRIBUTARY_ACCOUNTABLE_NAME:
    TRIBUTARY_ACCOUNTABLE_EMAIL:
  depends_on:
    postgres:
      condition: service_healthy
    redis:
      condition: service_healthy

services:
  api:
    <<: *tributary
    command: tributary serve --role api
    # This machine only. Put a proxy that speaks HTTPS in front, and name it in TRIBUTARY_PUBLIC_URL.
    ports: ['127.0.0.1:8402:8402']

  worker:
    <<: *tributary
    command: tributary serve --role worker

  postgres:
    image: postgres:17
    user: postgres
    command: postgres -c shared_buffers=256MB -c max_wal_size=2GB -c autovacuum_naptime=10s
    restart: unless-stopped
    stop_grace_period: 60s
    shm_size: 256mb
    environment:
      POSTGRES_USER: tributary
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it to the output of openssl rand -hex 32}
      POSTGRES_INITDB_ARGS: --encoding=UTF8 --locale=C --data-checksums
    volumes: ['postgres:/var/lib/postgresql/data']
    healthcheck:
      # Over TCP, because the temporary server that makes the database answers on the socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=tributary]
      interval: 5s
      start_period: 60s

  redis:
    image: redis:8
    user: redis
    command: redis-server --appendonly yes --maxmemory-policy noeviction
    restart: unless-stopped
    volumes: ['redis:/data']
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 5s
      start_period: 30s

volumes:
  postgres:
  redis:

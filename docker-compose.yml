# A team's server: see docs/team.md. The two secrets have no default.
x-driftmap: &driftmap
  build: .
  init: true
  restart: unless-stopped
  environment:
    DRIFTMAP_DATA_DIR: /data
    DRIFTMAP_DATABASE_URL: postgresql://driftmap@postgres:5432/driftmap
    # Kept out of the URL, so that it may hold any character.
    PGPASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in .env}
    DRIFTMAP_BROKER_URL: redis://redis:6379/0
    DRIFTMAP_TOKEN: ${DRIFTMAP_TOKEN:?Set DRIFTMAP_TOKEN in .env}
    DRIFTMAP_PUBLIC_URL: ${DRIFTMAP_PUBLIC_URL:-}
    DRIFTMAP_THREADS: ${DRIFTMAP_THREADS:-}
    DRIFTMAP_ALLOWED_HOSTS: ${DRIFTMAP_ALLOWED_HOSTS:-}
    DRIFTMAP_IMPORT_ROOTS: ${DRIFTMAP_IMPORT_ROOTS:-}
    DRIFTMAP_MAX_UPLOAD: ${DRIFTMAP_MAX_UPLOAD:-}
    DRIFTMAP_MAX_JOBS: ${DRIFTMAP_MAX_JOBS:-}
    DRIFTMAP_MAX_STORAGE: ${DRIFTMAP_MAX_STORAGE:-}
    DRIFTMAP_LOG_FORMAT: json
    FORWARDED_ALLOW_IPS: ${FORWARDED_ALLOW_IPS:-127.0.0.1}
  volumes:
    - data:/data
    - kernels:/cache

x-after-migration: &after-migration
  migrate:
    condition: service_completed_successfully
  redis:
    condition: service_healthy

services:
  postgres:
    image: postgres:17-alpine
    restart: unless-stopped
    environment:
      POSTGRES_USER: driftmap
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in .env}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --port, "5432", --username, driftmap]
      interval: 5s
      retries: 12

  redis:
    image: redis:7-alpine
    restart: unless-stopped
    # Workers send again whatever it loses, so it keeps nothing on disk.
    command: [redis-server, --port, "6379", --save, "", --appendonly, "no"]
    healthcheck:
      test: [CMD, redis-cli, -p, "6379", ping]
      interval: 5s
      retries: 12

  migrate:
    <<: *driftmap
    command: [driftmap, migrate]
    restart: "no"
    depends_on:
      postgres:
        condition: service_healthy

  api:
    <<: *driftmap
    command: [driftmap, serve, --host, 0.0.0.0, --port, "8000", --no-browser]
    depends_on: *after-migration
    ports:
      # Loopback, for a TLS proxy on this machine to pass on.
      - ${DRIFTMAP_LISTEN:-127.0.0.1:8000}:8000
    healthcheck:
      test: [CMD, python, -c, "import httpx; httpx.get('http://127.0.0.1:8000/api/v1/health').raise_for_status()"]
      interval: 15s
      timeout: 10s
      start_period: 60s

  worker:
    <<: *driftmap
    command: [driftmap, worker]
    depends_on: *after-migration
    healthcheck:
      test: [CMD, driftmap, worker, --check]
      interval: 30s
      timeout: 20s
      start_period: 60s

volumes:
  data:
  database:
  kernels:

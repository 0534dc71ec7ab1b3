name: sketchsearch

x-app: &app
  build: .
  environment: &settings
    SKETCHSEARCH_SECRETS_DIR: /secrets
  volumes:
    - data:/data
    - secrets:/secrets:ro

x-health: &health
  interval: 10s
  start_period: 2m

services:
  # Makes the database password and the worker token on first start, so neither has a default.
  secrets:
    image: postgres:17-bookworm
    entrypoint: [sh, -ec]
    command:
      - |
        cd /secrets
        random() { od -An -N32 -tx1 /dev/urandom | tr -d ' \n'; }
        [ -s postgres_password ] || random > postgres_password
        [ -s sketchsearch_worker_token ] || random > sketchsearch_worker_token
        echo "postgresql+psycopg://sketchsearch:$$(cat postgres_password)@database/sketchsearch" \
          > sketchsearch_database_url
    volumes:
      - secrets:/secrets

  database:
    image: postgres:17-bookworm
    restart: unless-stopped
    environment:
      POSTGRES_USER: sketchsearch
      POSTGRES_PASSWORD_FILE: /secrets/postgres_password
    volumes:
      - database:/var/lib/postgresql/data
      - secrets:/secrets:ro
    healthcheck:
      <<: *health
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, sketchsearch]
    depends_on:
      secrets: { condition: service_completed_successfully }

  migrate:
    <<: *app
    command: [sketchsearch, migrate]
    depends_on:
      database: { condition: service_healthy }

  worker:
    <<: *app
    command: [sketchsearch, worker, --host, 0.0.0.0, --port, "8001"]
    restart: unless-stopped
    healthcheck:
      <<: *health
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8001/healthz')"]
    depends_on:
      migrate: { condition: service_completed_successfully }

  api:
    <<: *app
    command: [sketchsearch, serve, --host, 0.0.0.0, --port, "8000"]
    restart: unless-stopped
    environment:
      <<: *settings
      SKETCHSEARCH_WORKER_URL: http://worker:8001
    ports:
      - 127.0.0.1:8000:8000
    healthcheck:
      <<: *health
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/readyz')"]
    depends_on:
      worker: { condition: service_healthy }

volumes:
  data:
  database:
  secrets:

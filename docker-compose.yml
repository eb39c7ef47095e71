# PostgreSQL, a Prefect server, workers and the console. Copy .env.example to .env and fill it in; see docs/operate.md.
x-cdmwatch: &cdmwatch
  build:
    context: .
    dockerfile: deployments/Dockerfile
  init: true
  restart: unless-stopped
  stop_grace_period: 30s
  logging: &rotated-log
    driver: local

# Every setting that .env may give. A container sees only the variables that are listed.
x-settings: &settings
  CDMWATCH_ALERTS__DIGEST_OVER:
  CDMWATCH_ALERTS__REMINDER_HOURS:
  CDMWATCH_ALERTS__STALE_HOURS:
  CDMWATCH_CANDIDATE_PATTERN:
  CDMWATCH_EVENT_TOLERANCE_S:
  CDMWATCH_HEALTH__FEED_QUIET_HOURS:
  CDMWATCH_HEALTH__FEEDS:
  CDMWATCH_HEALTH__HEARTBEAT_URL:
  CDMWATCH_HEALTH__OVERDUE_MINUTES:
  CDMWATCH_NOTIFY:
  CDMWATCH_POLICY__CRITICAL_MISS_M:
  CDMWATCH_POLICY__CRITICAL_PC:
  CDMWATCH_POLICY__CUTOFF_DAYS:
  CDMWATCH_POLICY__HIGH_PC:
  CDMWATCH_POLICY__LEAD_HOURS:
  CDMWATCH_POLICY__MANOEUVRABLE:
  CDMWATCH_PUBLIC_URL:
  CDMWATCH_RETENTION_DAYS:
  CDMWATCH_ROUTES:
  CDMWATCH_SATELLITES:
  CDMWATCH_SCHEDULES__ASSESS_SECONDS:
  CDMWATCH_SCHEDULES__INGEST_SECONDS:
  CDMWATCH_SCHEDULES__NOTIFY_SECONDS:
  CDMWATCH_SCHEDULES__RETRAIN_CRON:
  CDMWATCH_SPACETRACK__BASE_URL:
  CDMWATCH_SPACETRACK__IDENTITY:
  CDMWATCH_SPACETRACK__PASSWORD:
  CDMWATCH_SPACETRACK__REQUEST_CLASS:
  CDMWATCH_TRACSS__BASE_URL:
  CDMWATCH_TRACSS__CLIENT_ID:
  CDMWATCH_TRACSS__CLIENT_SECRET:
  CDMWATCH_TRACSS__MESSAGE_FOR:
  CDMWATCH_TRACSS__TOKEN_URL:
  CDMWATCH_TRAINING__ALERT_BUDGET:
  CDMWATCH_TRAINING__BATCH_ANOMALIES:
  CDMWATCH_TRAINING__BATCH_NORMALS:
  CDMWATCH_TRAINING__EPOCHS:
  CDMWATCH_TRAINING__LOG_INPUTS:
  CDMWATCH_TRAINING__MIN_ANOMALIES:
  CDMWATCH_TRAINING__NETWORKS:
  CDMWATCH_TRAINING__PRESET:
  CDMWATCH_TRAINING__SEED:
  CDMWATCH_TRAINING__SIZE_SHIFT:
  CDMWATCH_TRAINING__STEPS_PER_EPOCH:
  CDMWATCH_WEB__ALLOWED_HOSTS:
  CDMWATCH_WEB__REQUESTS_PER_MINUTE:
  CDMWATCH_WEB__SESSION_DAYS:
  CDMWATCH_WEB__TRUSTED_PROXIES:

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    logging: *rotated-log
    environment:
      POSTGRES_USER: cdmwatch
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD in .env}
    ports:
      - "127.0.0.1:5432:5432"
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: ["CMD", "pg_isready", "-h", "127.0.0.1", "-p", "5432", "-U", "cdmwatch"]
      interval: 10s
      retries: 12

  prefect:
    <<: *cdmwatch
    command: ["cdmwatch", "serve", "--server-only", "--host", "0.0.0.0", "--port", "4200"]
    environment:
      PREFECT_SERVER_API_AUTH_STRING: admin:${PREFECT_PASSWORD:?set PREFECT_PASSWORD in .env}
    ports:
      - "127.0.0.1:4200:4200"
    volumes:
      - prefect:/data
    healthcheck:
      test: ["CMD", "python", "-c", "import httpx; httpx.get('http://127.0.0.1:4200/api/health').raise_for_status()"]
      interval: 15s
      start_period: 90s

  worker:
    <<: *cdmwatch
    command: ["cdmwatch", "serve"]
    user: ${CDMWATCH_USER:-1000:1000}
    deploy:
      replicas: 2
    environment:
      <<: *settings
      CDMWATCH_DATABASE_URL: postgresql://cdmwatch@postgres:5432/cdmwatch
      PGPASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD in .env}
      PREFECT_API_URL: http://prefect:4200/api
      PREFECT_API_AUTH_STRING: admin:${PREFECT_PASSWORD:?set PREFECT_PASSWORD in .env}
      PREFECT_WORKER_WEBSERVER_PORT: "8080"
    volumes:
      - ${CDMWATCH_HOME:?set CDMWATCH_HOME in .env to a folder of yours}:/data
    depends_on:
      postgres:
        condition: service_healthy
      prefect:
        condition: service_started  # alerts don't wait for it
    healthcheck:
      test: ["CMD", "python", "-c", "import httpx; httpx.get('http://127.0.0.1:8080/health').raise_for_status()"]
      interval: 30s
      start_period: 90s

  console:
    <<: *cdmwatch
    command: ["cdmwatch", "web", "--host", "0.0.0.0", "--port", "4201"]
    user: ${CDMWATCH_USER:-1000:1000}
    environment:
      <<: *settings
      CDMWATCH_DATABASE_URL: postgresql://cdmwatch@postgres:5432/cdmwatch
      PGPASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD in .env}
    ports:
      - "127.0.0.1:4201:4201"
    volumes:
      - ${CDMWATCH_HOME:?set CDMWATCH_HOME in .env to a folder of yours}:/data
    depends_on:
      postgres:
        condition: service_healthy
    healthcheck:
      test: ["CMD", "python", "-c", "import httpx; httpx.get('http://127.0.0.1:4201/healthz').raise_for_status()"]
      interval: 30s
      start_period: 60s

volumes:
  postgres:
  prefect:

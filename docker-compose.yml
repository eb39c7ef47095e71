# PostgreSQL, a Prefect server and workers. docs/operate.md lists the variables to put in .env.
x-cdmwatch: &cdmwatch
  build:
    context: .
    dockerfile: deployments/Dockerfile
  init: true
  restart: unless-stopped
  stop_grace_period: 30s
  logging: &rotated-log
    driver: local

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
      CDMWATCH_DATABASE_URL: postgresql://cdmwatch@postgres:5432/cdmwatch
      CDMWATCH_NOTIFY: ${CDMWATCH_NOTIFY:-}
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
        condition: service_healthy
    healthcheck:
      test: ["CMD", "python", "-c", "import httpx; httpx.get('http://127.0.0.1:8080/health').raise_for_status()"]
      interval: 30s
      start_period: 90s

volumes:
  postgres:
  prefect:

# Two replicas that share campaigns through PostgreSQL, on ports 8001 and 8002. See docs/deploying.md.
x-replica: &replica
  build: .
  restart: unless-stopped
  stop_grace_period: 35s
  environment:
    GITTINS_API_KEY: ${GITTINS_API_KEY:?set a long random key}
    GITTINS_SERVING_KEY: ${GITTINS_SERVING_KEY:-}
    GITTINS_DRAIN_SECONDS: 30
    GITTINS_STATE: postgresql://gittins@database/gittins
    PGPASSWORD: ${POSTGRES_PASSWORD:?set a long random password}
  depends_on:
    database:
      condition: service_healthy

services:
  database:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: gittins
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set a long random password}
    volumes:
      - campaigns:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=gittins]
      interval: 2s
      retries: 30

  replica-1:
    <<: *replica
    ports:
      - 127.0.0.1:8001:8000

  replica-2:
    <<: *replica
    ports:
      - 127.0.0.1:8002:8000

volumes:
  campaigns:

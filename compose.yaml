# The service on PostgreSQL and Redis, behind a proxy of yours. docs/operations.md says what to put in .env.
services:
  cmb:
    build: .
    init: true
    restart: unless-stopped
    stop_grace_period: 30s
    ports: ["127.0.0.1:8000:8000"]
    env_file: .env
    environment:
      CMB_SECRET_KEY: ${CMB_SECRET_KEY:?Put CMB_SECRET_KEY in .env}
      CMB_PUBLIC_URL: ${CMB_PUBLIC_URL:?Put CMB_PUBLIC_URL, the address of your proxy, in .env}
      CMB_TRUSTED_PROXIES: ${CMB_TRUSTED_PROXIES:-1}
      DATABASE_URL: postgres://cmb:${POSTGRES_PASSWORD}@postgres/cmb
      REDIS_URL: redis://:${REDIS_PASSWORD}@redis
    volumes: ["data:/data"]
    depends_on:
      postgres: { condition: service_healthy }
      redis: { condition: service_started }

  postgres:
    image: postgres:17
    restart: unless-stopped
    shm_size: 256mb
    environment:
      POSTGRES_USER: cmb
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Put POSTGRES_PASSWORD in .env}
    command: ["postgres", "-c", "max_connections=200"]
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: ["CMD", "pg_isready", "--host", "127.0.0.1", "--username", "cmb"]
      interval: 2s
      retries: 30

  redis:
    image: redis:8
    restart: unless-stopped
    command: ["redis-server", "--appendonly", "yes", "--requirepass", "${REDIS_PASSWORD:?Put REDIS_PASSWORD in .env}"]
    volumes: ["redis:/data"]

volumes:
  data:
  postgres:
  redis:

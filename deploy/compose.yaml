# Copy example.env to .env beside this file, fill it in, and run: docker compose up --detach
name: nitjury

x-nitjury: &nitjury
  build: { context: .., dockerfile: deploy/Dockerfile }
  restart: unless-stopped
  init: true
  env_file: .env
  environment:
    NITJURY_SITE_URL: https://${SITE_HOST:?}
    NITJURY_SECRET_KEY: ${NITJURY_SECRET_KEY:?}
    NITJURY_DATABASE_URL: postgres://nitjury:${POSTGRES_PASSWORD:?}@postgres/nitjury
    NITJURY_BROKER_URL: redis://redis
    NITJURY_S3_BUCKET: nitjury
    NITJURY_S3_ENDPOINT_URL: https://${MEDIA_HOST:?}
    AWS_ACCESS_KEY_ID: nitjury
    AWS_SECRET_ACCESS_KEY: ${S3_SECRET:?}
    AWS_DEFAULT_REGION: us-east-1
  depends_on:
    migrate: { condition: service_completed_successfully }

services:
  migrate:
    <<: *nitjury
    command: [migrate]
    restart: on-failure
    depends_on:
      postgres: { condition: service_healthy }
      redis: { condition: service_started }
      s3: { condition: service_started }
      proxy: { condition: service_started }

  web:
    <<: *nitjury
    command: [web, --bind, "0.0.0.0:8000"]
    healthcheck:
      test: [CMD, python, -c, "import httpx; httpx.get('http://127.0.0.1:8000/health').raise_for_status()"]

  scheduler:
    <<: *nitjury
    command: [scheduler]

  aggregation-worker:
    <<: *nitjury
    command: [worker, default]

  transcoding-worker:
    <<: *nitjury
    command: [worker, media]

  training-worker:
    <<: *nitjury
    command: [worker, models]
    build: { context: .., dockerfile: deploy/Dockerfile, args: { EXTRAS: "[models]" } }
    volumes: [training:/var/lib/nitjury]

  proxy:
    image: caddy:2
    restart: unless-stopped
    ports: ["80:80", "443:443"]
    environment:
      SITE_HOST: ${SITE_HOST}
      MEDIA_HOST: ${MEDIA_HOST}
    volumes: [./Caddyfile:/etc/caddy/Caddyfile:ro, certificates:/data]
    networks:
      # A signed URL holds its host, so workers and browsers must use the same name.
      default: { aliases: ["${MEDIA_HOST}"] }

  postgres:
    image: postgres:17
    restart: unless-stopped
    command: [postgres, -c, max_connections=200]
    environment:
      POSTGRES_USER: nitjury
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes: [database:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, nitjury]
      interval: 5s

  # It needs no volume: the job rows are the truth, and the scheduler sends lost messages again.
  redis:
    image: redis:7
    restart: unless-stopped

  s3:
    image: chrislusf/seaweedfs:4.18
    restart: unless-stopped
    command: [server, -s3, -dir=/data, -volume.max=0, -master.telemetry=false]
    environment:
      AWS_ACCESS_KEY_ID: nitjury
      AWS_SECRET_ACCESS_KEY: ${S3_SECRET}
    volumes: [files:/data]

volumes:
  certificates:
  database:
  files:
  training:

# Three nodes on one PostgreSQL, at http://127.0.0.1:8080, 8081 and 8082.
#
#   export STORE_PASSWORD=...
#   docker compose -f deploy/compose.yaml up -d
#   docker compose -f deploy/compose.yaml run --rm node key create portal
name: rushline

services:
  node:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    environment:
      RUSHLINE_STORE: postgres://rushline@database/rushline
      PGPASSWORD: ${STORE_PASSWORD:?choose a password for the database}
    ports:
      - "127.0.0.1:8080-8082:8080"
    deploy:
      replicas: 3
    depends_on:
      database:
        condition: service_healthy
    read_only: true
    cap_drop: [ALL]
    restart: unless-stopped
    # Longer than `server.drain_timeout`.
    stop_grace_period: 40s

  database:
    image: postgres:17
    environment:
      POSTGRES_USER: rushline
      POSTGRES_PASSWORD: ${STORE_PASSWORD:?choose a password for the database}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, since the image's first, temporary server listens only on a socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=rushline]
      interval: 2s
      retries: 30
    restart: unless-stopped

volumes:
  database:

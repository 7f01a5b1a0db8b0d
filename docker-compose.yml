# docker compose up -d                       start; the dashboard is at http://localhost:8000
# docker compose exec api cat /data/token    show the token, made at the first start
# docker compose up -d --scale worker=4      more workers
#
# DEPTHWATCH_* settings go in a file named .env beside this one; docs/operations.md lists them.
name: depthwatch

x-depthwatch: &depthwatch
  build: .
  init: true
  restart: unless-stopped
  env_file:
    - path: .env
      required: false
  depends_on:
    redis:
      condition: service_healthy
  networks: [default, store]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  stop_grace_period: 15s

services:
  redis:
    image: redis:7.4-alpine
    restart: unless-stopped
    # With appendfsync everysec, a crash can lose rows that were acknowledged.
    command: >-
      redis-server --appendonly yes --appendfsync always --auto-aof-rewrite-min-size 1gb --save ""
      --rdbcompression no --maxmemory ${DEPTHWATCH_REDIS_MAX_MEMORY:-4gb} --maxmemory-policy noeviction
    volumes: ["redis:/data"]
    networks: [store]
    healthcheck:
      test: ["CMD-SHELL", "redis-cli ping | grep -q PONG"]
      interval: 2s
      start_period: 10m

  api:
    <<: *depthwatch
    command: depthwatch api
    environment:
      DEPTHWATCH_REDIS_URL: redis://redis:6379
      DEPTHWATCH_HOST: 0.0.0.0
      DEPTHWATCH_PORT: 8000
    # This machine only. DEPTHWATCH_PUBLISH=0.0.0.0:8000 opens it to the network.
    ports: ["${DEPTHWATCH_PUBLISH:-127.0.0.1:8000}:8000"]
    volumes: ["token:/data"]

  worker:
    <<: *depthwatch
    command: depthwatch worker
    environment:
      DEPTHWATCH_REDIS_URL: redis://redis:6379
      DEPTHWATCH_ALIVE_FILE: /tmp/alive
    healthcheck:
      test: ["CMD-SHELL", "find $$DEPTHWATCH_ALIVE_FILE -mmin -1 | grep -q ."]
      interval: 10s
      start_period: 2m

networks:
  store:
    internal: true

volumes:
  redis:
  token:

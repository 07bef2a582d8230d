# A gateway with Redis for its caches and approvals; see docs/deploy.md.
name: harbor

services:
  harbor:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    ports: ["127.0.0.1:3333:3333"]
    environment:
      HARBOR_TOKEN: ${HARBOR_TOKEN:?set it to a long random value}
      HARBOR_ADMIN_TOKEN: ${HARBOR_ADMIN_TOKEN:?set it to a long random value}
      HARBOR_SECRET_KEY: ${HARBOR_SECRET_KEY:?set it to a long random value}
      HARBOR_PUBLIC_URL: http://127.0.0.1:3333
      HARBOR_STORE: redis://redis:6379
      REDIS_URL: redis://redis:6379
      TOKEN_CACHE_TYPE: redis
      IDEMPOTENCY_TYPE: redis
    volumes:
      - ${SERVICES_DIR:-../services}:/etc/harbor/services:ro
      - state:/var/lib/harbor
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    # Long enough for the drain and a run of 60 s.
    stop_grace_period: 80s
    restart: unless-stopped
    depends_on:
      redis:
        condition: service_healthy

  redis:
    image: redis:7-alpine
    # A write is recorded here before it is sent, so the record must survive a crash.
    command: [redis-server, --appendonly, "yes", --appendfsync, always]
    volumes: ["redis:/data"]
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 2s
    restart: unless-stopped

volumes:
  state:
  redis:

# See docs/docker.md. Settings go in docker/.env; a blank one counts as unset.
name: aaa

services:
  gateway:
    build: ..
    restart: unless-stopped
    depends_on:
      postgres:
        condition: service_healthy
    ports:
      # If you publish it on another address, remove AAA_PUBLISHED_ON_LOOPBACK below.
      - 127.0.0.1:3001:3001
    networks: [default, judge]
    env_file:
      - path: .env
        required: false
    environment:
      PORT: 3001
      DATABASE_URL: postgres://aaa@localhost/aaa?host=/run/postgresql&sslmode=disable
      AAA_PUBLIC_URL: ${AAA_PUBLIC_URL:-http://localhost:3001}
      AAA_PUBLISHED_ON_LOOPBACK: "true"
      # Named here so that the shell can set them too.
      AAA_DEV: ${AAA_DEV:-}
      AAA_RULES: ${AAA_RULES:-}
      ARIFOS_JUDGE_URL: ${ARIFOS_JUDGE_URL:-}
    volumes:
      - data:/data
      - socket:/run/postgresql:ro
      # A folder, because a mounted file goes stale when an editor renames another over it.
      - ${AAA_RULES_DIR:-../rules}:/rules:ro
    # Process 1 ignores a signal that it has no handler for yet, as during a migration.
    init: true
    # Draining takes up to ARIFOS_JUDGE_TIMEOUT (10 s) plus 10 s.
    stop_grace_period: ${AAA_STOP_GRACE:-30s}
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]

  # It has no network, and so no password: the only way in is the socket's volume.
  postgres:
    image: ${POSTGRES_IMAGE:-docker.io/library/postgres:17-trixie}
    restart: unless-stopped
    network_mode: none
    # Keeps `trust` harmless if this service is ever given a network.
    command: [postgres, -c, listen_addresses=127.0.0.1]
    environment:
      POSTGRES_USER: aaa
      POSTGRES_HOST_AUTH_METHOD: trust
    volumes:
      - database:/var/lib/postgresql/data
      - socket:/run/postgresql
    healthcheck:
      # Over TCP, because the temporary server of the first start answers on the socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=aaa]
      interval: 2s
      timeout: 5s
      start_period: 60s
    shm_size: 256mb
    stop_grace_period: 60s

  arifos:
    profiles: [judge]
    build: arifos
    restart: unless-stopped
    networks: [judge]
    init: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]

networks:
  # The judge reads every action sent to it, so it gets no route out.
  judge:
    internal: true

volumes:
  data:
  database:
  socket:

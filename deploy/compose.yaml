# docker compose -f deploy/compose.yaml up --build --wait
name: tensorwire

services:
  tensorwire:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    image: tensorwire
    restart: unless-stopped
    # Published ports pass the host's firewall, and the server asks for no credentials.
    ports:
      - 127.0.0.1:50051:50051
      - 127.0.0.1:9464:9464
    environment:
      TENSORWIRE_MAPPINGS: /mappings
      TENSORWIRE_THREADS: 2
      TENSORWIRE_MEMORY_BUDGET: 256MiB
      TENSORWIRE_SPILL_BUDGET: 8GiB
      TENSORWIRE_MAX_CONNECTIONS: 512
      TENSORWIRE_DRAIN_TIMEOUT: 20s
    # The budget, 128 MiB for the process, and 0.5 MiB for each connection's socket buffers.
    mem_limit: 640m
    # The drain timeout, and time to send the last spans.
    stop_grace_period: 30s
    read_only: true
    volumes:
      # Put your own application's folder here.
      - ../examples/app:/mappings:ro
      # For large transposes. Not a tmpfs, which would count as memory.
      - spill:/tmp
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]

volumes:
  spill:

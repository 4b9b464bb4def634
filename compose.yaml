# Untested: this file passes `docker compose config`, but has never been run. See docs/production.md.
name: memsift # Volumes are named after the project, which would otherwise be named after this folder.

services:
  memsift:
    build: .
    ports:
      - "127.0.0.1:8888:8888"
    environment:
      MEMSIFT_API_KEY: ${MEMSIFT_API_KEY:?put a long random key in .env}
      MEMSIFT_LOG_FORMAT: json
    volumes:
      - data:/data
      - backups:/backups
      - models:/models
    restart: unless-stopped
    stop_grace_period: 60s

volumes:
  data:
  backups:
  models:

# docs/installing.md says how to use this file.
x-fruitlab: &fruitlab
  build: .
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped

x-in-the-lab: &in-the-lab
  DATABASE_URL: postgresql://fruitlab@database/fruitlab
  PGPASSWORD: ${POSTGRES_PASSWORD:?choose a password for the database}
  XDG_DATA_HOME: /data
  HF_HOME: /weights
  FRUITLAB_WEIGHTS: ${FRUITLAB_WEIGHTS:-}

services:
  database:
    image: postgres:16
    user: postgres
    shm_size: 256mb
    environment:
      POSTGRES_USER: fruitlab
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose a password for the database}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=fruitlab]
      interval: 5s
    restart: unless-stopped

  # The web server, with the predictor and the daily backups. It migrates, and prints the first admin's link.
  lab:
    <<: *fruitlab
    command: [serve, --host, 0.0.0.0, --port, "8000", --workers, "0", --backup-dir, /backups]
    environment:
      <<: *in-the-lab
      FORWARDED_ALLOW_IPS: ${FORWARDED_ALLOW_IPS:-127.0.0.1}
    ports:
      - ${FRUITLAB_LISTEN:-127.0.0.1}:8000:8000
    volumes:
      - data:/data
      - weights:/weights
      - ${FRUITLAB_BACKUPS:-backups}:/backups
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as web; web.urlopen('http://127.0.0.1:8000/healthz')"]
      interval: 10s
      # An upgrade backs the lab up before it answers.
      start_period: 30m
    depends_on:
      database:
        condition: service_healthy

  worker:
    <<: *fruitlab
    command: [worker]
    environment:
      <<: *in-the-lab
      PGAPPNAME: fruitlab-worker
    volumes:
      - data:/data
      - weights:/weights
    deploy:
      replicas: ${FRUITLAB_WORKERS:-2}
    healthcheck:
      # The worker of this container is listening for jobs.
      test:
        - CMD
        - python
        - -c
        - |
          import os, psycopg
          assert psycopg.connect(os.environ["DATABASE_URL"]).execute("""
              SELECT FROM pg_stat_activity WHERE starts_with(query, 'LISTEN')
              AND application_name = current_setting('application_name')
              AND client_addr IS NOT DISTINCT FROM inet_client_addr()""").rowcount
      interval: 30s
      start_period: 2m
    depends_on:
      lab:
        condition: service_healthy

  # It has no port to ask. It ends on a fault and is restarted, and the Stations page shows whether it is ready.
  station:
    <<: *fruitlab
    profiles: [station]
    command: [station, --config, /station/station.toml]
    group_add: [dialout]
    volumes:
      - station:/station
      - type: bind
        source: ./station.toml
        target: /station/station.toml
        read_only: true
        bind:
          create_host_path: false
    depends_on:
      lab:
        condition: service_healthy

  # A lab of its own, with its own database.
  demo:
    <<: *fruitlab
    profiles: [demo]
    command: [demo, --host, 0.0.0.0, --port, "8001"]
    environment:
      XDG_DATA_HOME: /data
      HF_HOME: /weights
    ports:
      - 127.0.0.1:8001:8001
    volumes:
      - demo:/data
      - weights:/weights
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as web; web.urlopen('http://127.0.0.1:8001/healthz')"]
      interval: 10s
      start_period: 5m

volumes:
  database:
  data:
  weights:
  backups:
  station:
  demo:

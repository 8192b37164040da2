services:
  database:
    image: postgres:16
    environment:
      POSTGRES_USER: fruitlab
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose a password for the database}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=fruitlab]
      interval: 5s
    restart: unless-stopped

  lab:
    build: .
    command: [serve, --host, 0.0.0.0]
    environment:
      DATABASE_URL: postgresql://fruitlab@database/fruitlab
      PGPASSWORD: ${POSTGRES_PASSWORD}
    ports:
      - 127.0.0.1:8000:8000
    depends_on:
      database:
        condition: service_healthy
    restart: unless-stopped

volumes:
  database:

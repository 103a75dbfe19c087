# Headgate with a PostgreSQL and a MySQL sample source. docs/install.md says how to start it.
name: headgate

services:
  headgate:
    build:
      context: ..
      dockerfile: docker/Dockerfile
    environment:
      HEADGATE_ADMIN_PASSWORD: ${HEADGATE_ADMIN_PASSWORD:?choose a password for the user admin}
    ports:
      - 127.0.0.1:5544:5544
      - 127.0.0.1:5545:5545
    volumes:
      - headgate:/var/lib/headgate
      - backups:/var/backups/headgate
      - ../docs/sample:/sample:ro
    read_only: true
    tmpfs: /tmp
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    # Longer than HEADGATE_DRAIN_TIMEOUT.
    stop_grace_period: 45s

  # Both sources are checked over TCP, which they do not open until the samples are loaded.
  postgres:
    image: postgres:15
    environment:
      POSTGRES_DB: shop
      POSTGRES_USER: shop
      POSTGRES_PASSWORD: ${SAMPLE_PASSWORD:?choose a password for the sample sources}
    volumes:
      - postgres:/var/lib/postgresql/data
      - ../docs/sample/customers.sql:/docker-entrypoint-initdb.d/customers.sql:ro
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=shop]
      interval: 2s
      retries: 90

  mysql:
    image: mysql:8.4
    environment:
      MYSQL_DATABASE: crm
      MYSQL_USER: crm
      MYSQL_PASSWORD: ${SAMPLE_PASSWORD:?choose a password for the sample sources}
      MYSQL_RANDOM_ROOT_PASSWORD: "yes"
    volumes:
      - mysql:/var/lib/mysql
      - ./sample/tickets.sql:/docker-entrypoint-initdb.d/tickets.sql:ro
    healthcheck:
      test: [CMD, mysqladmin, ping, --host=127.0.0.1]
      interval: 2s
      retries: 90

  # Runs once, and leaves.
  attach:
    image: postgres:15
    depends_on:
      headgate: {condition: service_healthy}
      postgres: {condition: service_healthy}
      mysql: {condition: service_healthy}
    environment:
      PGPASSWORD: ${HEADGATE_ADMIN_PASSWORD:?choose a password for the user admin}
      SAMPLE_PASSWORD: ${SAMPLE_PASSWORD:?choose a password for the sample sources}
    volumes:
      - ./sample/attach.sql:/attach.sql:ro
    user: nobody
    entrypoint: [psql, --set=ON_ERROR_STOP=1, --file=/attach.sql, "postgresql://admin@headgate:5544/main?sslmode=require"]

volumes:
  backups:
  headgate:
  mysql:
  postgres:

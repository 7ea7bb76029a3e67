# Three identical nodes on PostgreSQL and S3, behind one address on loopback. See docs/scaling.md.
name: fondaco

services:
  node:
    build: ..
    deploy: {replicas: 3}
    init: true
    restart: unless-stopped
    # Time to leave the balancer, and then to finish requests.
    stop_grace_period: 60s
    environment:
      FONDACO_DATABASE_URL: postgresql://fondaco:${POSTGRES_PASSWORD:?put it in deploy/.env}@postgres/fondaco
      FONDACO_STORAGE_URL: s3://fondaco/tables
      FONDACO_S3__ENDPOINT: http://s3:8333
      FONDACO_S3__ACCESS_KEY: fondaco
      FONDACO_S3__SECRET_KEY: ${S3_SECRET_KEY:?put it in deploy/.env}
      FONDACO_SECRET_KEY: ${FONDACO_SECRET_KEY:?put it in deploy/.env}
      FONDACO_PUBLIC_URL: http://127.0.0.1:8400
      FONDACO_ALLOW_PLAINTEXT: "true"
      AWS_EC2_METADATA_DISABLED: "true"
    networks: [default, storage]
    depends_on:
      postgres: {condition: service_healthy}
      bucket: {condition: service_completed_successfully}

  balancer:
    image: haproxy:3.2
    restart: unless-stopped
    ports: ["127.0.0.1:8400:8400", "127.0.0.1:8432:8432"]
    volumes: ["./haproxy.cfg:/usr/local/etc/haproxy/haproxy.cfg:ro"]
    depends_on: [node]

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: fondaco
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?put it in deploy/.env}
    healthcheck: {test: [CMD, pg_isready, --host=127.0.0.1, --username=fondaco], interval: 2s, retries: 30}
    networks: [storage]
    volumes: ["postgres:/var/lib/postgresql/data"]

  s3:
    image: &seaweedfs chrislusf/seaweedfs:4.18
    restart: unless-stopped
    command: [server, -s3, -ip=s3, -ip.bind=0.0.0.0, -master.telemetry=false]
    environment:
      AWS_ACCESS_KEY_ID: fondaco
      AWS_SECRET_ACCESS_KEY: ${S3_SECRET_KEY:?put it in deploy/.env}
    networks: [storage]
    volumes: ["s3:/data"]

  bucket:
    image: *seaweedfs
    entrypoint: [sh, -c]
    command:
      - >-
        until printf 's3.bucket.create -name fondaco\ns3.bucket.list\n' | weed shell -master=s3:9333 | grep -q 'fondaco.*size';
        do sleep 2; done
    networks: [storage]
    depends_on: [s3]

networks:
  # SeaweedFS's own ports ask for no key, so only the nodes may reach them.
  storage: {internal: true}

volumes:
  postgres:
  s3:

# Replicas behind a proxy, on PostgreSQL, S3 and Dask. Only the proxy is published.
name: bunrui-cluster

x-bunrui: &bunrui
  image: bunrui
  pull_policy: never # `api` builds it
  init: true
  cap_drop: [ALL]
  restart: unless-stopped

x-dask: &dask
  BUNRUI_DASK_ADDRESS: tls://scheduler:8786
  BUNRUI_DASK_TLS_CA: /tls/dask.crt
  BUNRUI_DASK_TLS_CERT: /tls/dask.crt
  BUNRUI_DASK_TLS_KEY: /tls/dask.key

x-s3: &s3
  AWS_ACCESS_KEY_ID: bunrui
  AWS_SECRET_ACCESS_KEY: ${S3_SECRET:?set S3_SECRET to a long random text}

x-dask-node: &dask-node
  <<: *bunrui
  environment: *dask
  volumes: ["tls:/tls:ro"]
  networks: [dask]
  healthcheck: {disable: true}
  depends_on:
    certificate: {condition: service_completed_successfully}

services:
  proxy:
    image: nginx:1.28-alpine
    command: [nginx, -p, /var/cache/nginx, -c, /etc/bunrui/nginx.conf, -g, "daemon off; user nginx;"]
    ports: ["${BUNRUI_PUBLISH:-127.0.0.1:8000}:8000"]
    volumes: ["./deploy:/etc/bunrui:ro"]
    networks: [front]
    restart: unless-stopped
    depends_on: [api]

  api:
    <<: *bunrui
    build: .
    pull_policy: build
    deploy: {replicas: "${BUNRUI_REPLICAS:-2}"}
    stop_grace_period: 30s
    environment:
      <<: [*dask, *s3]
      BUNRUI_API_KEY: ${BUNRUI_API_KEY:?set BUNRUI_API_KEY to a long random text}
      BUNRUI_ROOT_PATH: ${BUNRUI_ROOT_PATH:-}
      BUNRUI_DATABASE_URL: postgresql://bunrui@postgres/bunrui
      PGPASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD to a long random text}
      BUNRUI_STORAGE_URL: s3://bunrui
      AWS_ENDPOINT_URL: http://store:8333
    volumes: ["tls:/tls:ro"]
    networks: [front, storage, dask]
    depends_on:
      certificate: {condition: service_completed_successfully}
      postgres: {condition: service_healthy}
      store: {condition: service_healthy}

  scheduler:
    <<: *dask-node
    command: [dask, scheduler]

  worker:
    <<: *dask-node
    command: [dask, worker]
    deploy: {replicas: "${BUNRUI_DASK_WORKERS:-2}"}

  # One self-signed certificate, which every Dask node both shows and trusts.
  certificate:
    <<: *bunrui
    restart: "no"
    network_mode: none
    healthcheck: {disable: true}
    volumes: ["tls:/data"]
    entrypoint: [sh, -c]
    command:
      - >-
        test -s dask.crt || openssl req -x509 -newkey rsa:3072 -nodes -days 3650
        -subj /CN=dask -keyout dask.key -out dask.crt

  postgres:
    image: postgres:18-alpine
    environment:
      POSTGRES_USER: bunrui
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes: ["postgres:/var/lib/postgresql"]
    networks: [storage]
    restart: unless-stopped
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, bunrui]
      interval: 3s

  store:
    image: chrislusf/seaweedfs:4.18
    command: [server, -s3, -dir=/data, -volume.max=0, -master.volumeSizeLimitMB=1024, -ip=127.0.0.1, -ip.bind=127.0.0.1, -s3.ip.bind=0.0.0.0, -s3.port.iceberg=0]
    environment: *s3
    volumes: ["store:/data"]
    networks: [storage]
    restart: unless-stopped
    healthcheck: # also makes the bucket
      test: [CMD-SHELL, "wget -q --spider http://127.0.0.1:8888/buckets/bunrui/ || ! echo s3.bucket.create -name bunrui | weed shell -master=127.0.0.1:9333"]
      interval: 3s
      start_period: 60s

networks:
  front:
  storage: {internal: true}
  dask: {internal: true}

volumes:
  postgres:
  store:
  tls:

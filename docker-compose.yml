# docker compose up -d --scale worker=3                      NATS, workers and Jaeger
# docker compose run --rm example                            send the example, and print the link to its trace
# docker compose up -d gateway                               add a gateway, for agents on this machine
# docker compose --profile metrics up -d --scale worker=3    add Prometheus and Grafana
name: compactd

x-compactd: &compactd
  build: {context: ., dockerfile: deploy/Dockerfile}
  read_only: true
  cap_drop: [ALL]

# Empty until tenants.conf is included and its passwords are set.
x-login: &login
  NATS_USER: ${WORKER_PASSWORD:+compactd}
  NATS_PASSWORD: ${WORKER_PASSWORD:-}

services:
  nats:
    image: nats:2.15.3-alpine
    command: [--config, /etc/compactd/nats.conf]
    environment: [WORKER_PASSWORD, GATEWAY_PASSWORD, ACME_PASSWORD, GLOBEX_PASSWORD]
    restart: unless-stopped
    ports: ["127.0.0.1:4222:4222"]
    volumes: ["./deploy/nats:/etc/compactd:ro", "jetstream:/data"]
    healthcheck:
      test: [CMD, wget, -q, --spider, "http://127.0.0.1:8222/healthz"]
      interval: 2s
      retries: 30

  jaeger:
    image: jaegertracing/jaeger:2.12.0
    ports: ["127.0.0.1:16686:16686", "127.0.0.1:4318:4318"]
    healthcheck:
      test: [CMD, wget, -q, --spider, "http://127.0.0.1:16686/"]
      interval: 2s
      retries: 30

  worker:
    <<: *compactd
    command: [--nats, "nats://nats:4222", --log-format, json]
    environment:
      <<: *login
      COMPACTD_HTTP: 0.0.0.0:9464
      OTEL_EXPORTER_OTLP_ENDPOINT: http://jaeger:4318
      # Set these in your shell or in .env for summaries.
      COMPACTD_LLM_PROVIDER: ${COMPACTD_LLM_PROVIDER:-openai}
      COMPACTD_LLM_MODEL: ${COMPACTD_LLM_MODEL:-}
      COMPACTD_LLM_BASE_URL: ${COMPACTD_LLM_BASE_URL:-}
      OPENAI_API_KEY: ${OPENAI_API_KEY:-}
      OPENAI_BASE_URL: ${OPENAI_BASE_URL:-}
      ANTHROPIC_API_KEY: ${ANTHROPIC_API_KEY:-}
      ANTHROPIC_BASE_URL: ${ANTHROPIC_BASE_URL:-}
    restart: unless-stopped
    mem_limit: 1g
    stop_grace_period: 60s # longer than --drain and the settling after it
    depends_on:
      nats: {condition: service_healthy}
      jaeger: {condition: service_healthy}
    healthcheck:
      test: [CMD, /worker, --probe]
      interval: 5s
      retries: 12

  gateway:
    <<: *compactd
    profiles: [gateway]
    entrypoint: [/gateway]
    # It takes no token, so publish its ports on loopback alone.
    command: [--nats, "nats://nats:4222", --listen, "0.0.0.0:8471", --trust-network, --drain, 10m, --log-format, json]
    ports: ["127.0.0.1:8471:8471", "127.0.0.1:9465:9465"]
    environment:
      # Empty until tenants.conf and gateway.conf are included and their passwords are set.
      NATS_USER: ${GATEWAY_PASSWORD:+gateway}
      NATS_PASSWORD: ${GATEWAY_PASSWORD:-}
      COMPACTD_HTTP: 0.0.0.0:9465
      OTEL_EXPORTER_OTLP_ENDPOINT: http://jaeger:4318
      # Set these in your shell or in .env. With no upstream, each request goes to its own vendor.
      COMPACTD_THRESHOLD: ${COMPACTD_THRESHOLD:-100000}
      COMPACTD_UPSTREAM: ${COMPACTD_UPSTREAM:-}
    restart: unless-stopped
    mem_limit: 1536m # four times --max-inflight-mib, and the prefixes that it remembers
    stop_grace_period: 10m30s # longer than --drain
    depends_on:
      worker: {condition: service_healthy}
    healthcheck:
      test: [CMD, /gateway, probe]
      interval: 5s
      retries: 12

  example:
    <<: *compactd
    profiles: [example]
    entrypoint: [/publisher]
    command: [compact, /examples/session.json, --threshold, "5000", -o, /dev/null]
    environment:
      <<: *login
      NATS_URL: nats://nats:4222
      OTEL_EXPORTER_OTLP_ENDPOINT: http://jaeger:4318
      COMPACTD_TRACE_URL: http://127.0.0.1:16686/trace/
    volumes: ["./examples:/examples:ro"]
    depends_on:
      worker: {condition: service_healthy}

  prometheus:
    image: prom/prometheus:v3.5.0
    profiles: [metrics]
    ports: ["127.0.0.1:9090:9090"]
    volumes: ["./deploy/prometheus:/etc/prometheus:ro"]
    healthcheck:
      test: [CMD, wget, -q, --spider, "http://127.0.0.1:9090/-/ready"]
      interval: 5s
      retries: 12

  grafana:
    image: grafana/grafana:12.1.1
    profiles: [metrics]
    ports: ["127.0.0.1:3000:3000"]
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
    volumes:
      - ./deploy/grafana/datasource.yml:/etc/grafana/provisioning/datasources/compactd.yml:ro
      - ./deploy/grafana/provider.yml:/etc/grafana/provisioning/dashboards/compactd.yml:ro
      - ./deploy/grafana/dashboard.json:/etc/dashboards/compactd.json:ro
    depends_on:
      prometheus: {condition: service_healthy}

volumes:
  jetstream:

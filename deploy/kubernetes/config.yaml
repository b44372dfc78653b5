apiVersion: v1
kind: ConfigMap
metadata:
  name: compactd
data:
  NATS_URL: nats://nats.nats.svc:4222
  NATS_USER: compactd
  OTEL_EXPORTER_OTLP_ENDPOINT: http://jaeger.observability.svc:4318
  COMPACTD_LLM_PROVIDER: openai
  COMPACTD_LLM_MODEL: your-model

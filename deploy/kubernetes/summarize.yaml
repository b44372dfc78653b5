apiVersion: apps/v1
kind: Deployment
metadata:
  name: compactd-summarize
spec:
  selector:
    matchLabels: {app: compactd, stage: summarize}
  template:
    metadata:
      labels: {app: compactd, stage: summarize}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "9464"}
    spec:
      # Longer than --drain and the settling after it.
      terminationGracePeriodSeconds: 150
      automountServiceAccountToken: false
      enableServiceLinks: false
      containers:
        - name: worker
          image: compactd
          args: [--stages=summarize, --drain=110s, --replicas=3, "--http=0.0.0.0:9464", --log-format=json]
          envFrom:
            - configMapRef: {name: compactd}
          env:
            - name: NATS_PASSWORD
              valueFrom:
                secretKeyRef: {name: compactd, key: nats-password}
            # The worker reads only the one that its provider needs.
            - name: OPENAI_API_KEY
              valueFrom:
                secretKeyRef: {name: compactd, key: llm-key}
            - name: ANTHROPIC_API_KEY
              valueFrom:
                secretKeyRef: {name: compactd, key: llm-key}
          ports:
            - {name: http, containerPort: 9464}
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {cpu: "2", memory: 1Gi}
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: compactd-summarize
spec:
  scaleTargetRef: {name: compactd-summarize}
  # Never zero: workers create the consumers that KEDA reads.
  minReplicaCount: 2
  maxReplicaCount: 8
  triggers:
    - type: nats-jetstream
      metadata:
        natsServerMonitoringEndpoint: nats-headless.nats.svc:8222
        account: COMPACTD
        stream: COMPACT_SUMMARIZE_LIVE
        consumer: workers
        lagThreshold: "8"
    - type: nats-jetstream
      metadata:
        natsServerMonitoringEndpoint: nats-headless.nats.svc:8222
        account: COMPACTD
        stream: COMPACT_SUMMARIZE_BATCH
        consumer: workers
        lagThreshold: "500"

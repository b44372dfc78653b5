apiVersion: apps/v1
kind: Deployment
metadata:
  name: compactd-prepass
spec:
  selector:
    matchLabels: {app: compactd, stage: prepass}
  template:
    metadata:
      labels: {app: compactd, stage: prepass}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "9464"}
    spec:
      # Longer than --drain and the settling after it.
      terminationGracePeriodSeconds: 60
      automountServiceAccountToken: false
      enableServiceLinks: false
      containers:
        - name: worker
          image: compactd
          args: [--stages=prepass, --drain=25s, --replicas=3, "--http=0.0.0.0:9464", --log-format=json]
          envFrom:
            - configMapRef: {name: compactd}
          env:
            - name: NATS_PASSWORD
              valueFrom:
                secretKeyRef: {name: compactd, key: nats-password}
          ports:
            - {name: http, containerPort: 9464}
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
          resources:
            requests: {cpu: 500m, memory: 256Mi}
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
  name: compactd-prepass
spec:
  scaleTargetRef: {name: compactd-prepass}
  # Never zero: workers create the consumers that KEDA reads.
  minReplicaCount: 2
  maxReplicaCount: 10
  triggers:
    - type: nats-jetstream
      metadata:
        natsServerMonitoringEndpoint: nats-headless.nats.svc:8222
        account: COMPACTD
        stream: COMPACT_REQUEST_LIVE
        consumer: workers
        lagThreshold: "50"
    - type: nats-jetstream
      metadata:
        natsServerMonitoringEndpoint: nats-headless.nats.svc:8222
        account: COMPACTD
        stream: COMPACT_REQUEST_BATCH
        consumer: workers
        lagThreshold: "5000"

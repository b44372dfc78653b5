apiVersion: apps/v1
kind: Deployment
metadata:
  name: compactd-gateway
spec:
  replicas: 2
  selector:
    matchLabels: {app: compactd, stage: gateway}
  template:
    metadata:
      labels: {app: compactd, stage: gateway}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "9465"}
    spec:
      # Longer than the pause before the stop, and --drain.
      terminationGracePeriodSeconds: 640
      automountServiceAccountToken: false
      enableServiceLinks: false
      containers:
        - name: gateway
          image: compactd
          command: [/gateway]
          args:
            - --threshold=100000
            - --listen=0.0.0.0:8471
            - --tokens=/etc/compactd/tokens
            - --drain=10m
            - --replicas=3
            - --http=0.0.0.0:9465
            - --log-format=json
          # Not the whole ConfigMap: it names the workers' model, which a gateway with NATS_URL refuses.
          env:
            - name: NATS_URL
              valueFrom:
                configMapKeyRef: {name: compactd, key: NATS_URL}
            - name: OTEL_EXPORTER_OTLP_ENDPOINT
              valueFrom:
                configMapKeyRef: {name: compactd, key: OTEL_EXPORTER_OTLP_ENDPOINT}
            - {name: NATS_USER, value: gateway}
            - name: NATS_PASSWORD
              valueFrom:
                secretKeyRef: {name: compactd-gateway, key: nats-password}
          volumeMounts:
            - {name: tokens, mountPath: /etc/compactd, readOnly: true}
          ports:
            - {name: agents, containerPort: 8471}
            - {name: http, containerPort: 9465}
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
          lifecycle:
            # SIGTERM closes the listener at once, so the Service must first stop sending new connections.
            preStop:
              sleep: {seconds: 10}
          resources:
            requests: {cpu: 500m, memory: 512Mi}
            # Four times --max-inflight-mib, and the prefixes that it remembers.
            limits: {cpu: "2", memory: 1536Mi}
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
      volumes:
        - name: tokens
          secret:
            secretName: compactd-gateway
            items: [{key: tokens, path: tokens}]
---
# The monitoring port is left out: only Prometheus needs it, and it scrapes the pods.
apiVersion: v1
kind: Service
metadata:
  name: compactd-gateway
spec:
  selector: {app: compactd, stage: gateway}
  ports:
    - {name: agents, port: 8471, targetPort: agents}

# Agents cannot reach their provider without a gateway, so a drain of nodes takes one at a time.
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: compactd-gateway
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: compactd, stage: gateway}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: compactd
spec:
  podSelector:
    matchLabels: {app: compactd}
  policyTypes: [Ingress]
  ingress:
    # Any pod may call the gateway, which asks for a token.
    - ports: [{port: agents}]
    # Metrics name tenants. Put the namespace of your Prometheus here.
    - ports: [{port: http}]
      from:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: monitoring}

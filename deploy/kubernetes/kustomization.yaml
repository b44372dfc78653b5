apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [config.yaml, prepass.yaml, summarize.yaml, gateway.yaml, guards.yaml]
images:
  # Build deploy/Dockerfile, push it, and name it here.
  - {name: compactd, newName: registry.example.com/compactd, newTag: v1.0.0}

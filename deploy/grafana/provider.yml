apiVersion: 1
providers:
  - {name: compactd, type: file, options: {path: /etc/dashboards}}

global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: compactd
    # Compose answers with the address of every replica.
    dns_sd_configs:
      - {names: [worker], type: A, port: 9464}
  - job_name: compactd-gateway
    dns_sd_configs:
      - {names: [gateway], type: A, port: 9465}

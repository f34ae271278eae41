global:
  scrape_interval: 2s # the shop's weather turns within seconds
  evaluation_interval: 10s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: patternstream
    # Compose's DNS gives one address for each replica.
    dns_sd_configs:
      - {names: [worker], type: A, port: 6066, refresh_interval: 5s}

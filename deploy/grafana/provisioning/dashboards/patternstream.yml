apiVersion: 1
providers:
  - name: patternstream
    type: file
    options: {path: /etc/grafana/dashboards}

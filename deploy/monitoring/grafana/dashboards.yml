apiVersion: 1
providers:
  - name: nexturl
    type: file
    options: {path: /etc/grafana/dashboards}

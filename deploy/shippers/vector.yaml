# Sends access logs to nexturl's raw topic:  vector --config vector.yaml
# Set the files and the brokers.

sources:
  access_logs:
    type: file
    include:
      - /var/log/nginx/access.log
      - /var/log/squid/access.log

sinks:
  nexturl:
    type: kafka
    inputs: [access_logs]
    bootstrap_servers: localhost:9092
    topic: nexturl-raw
    # The line alone. nexturl also reads the json codec, which is larger.
    encoding:
      codec: text
    # One server's lines share a partition, and so stay in order.
    key_field: host
    compression: lz4
    librdkafka_options:
      enable.idempotence: "true"
      linger.ms: "5"
    # The position in a file moves on only when Kafka has its lines.
    acknowledgements:
      enabled: true

# A hive of four nodes on one machine. docs/install.md explains how to use it.
name: credence

x-container: &container
  image: ${CREDENCE_IMAGE:-localhost/credence:0.1.0}
  read_only: true
  tmpfs: [/tmp]
  security_opt: ["no-new-privileges:true"]

x-node: &node
  <<: *container
  command: [node, run, --network, /etc/credence/network.json, --log, json]
  depends_on:
    found: {condition: service_completed_successfully}
  cap_drop: [ALL]
  restart: unless-stopped
  stop_grace_period: 30s
  ulimits:
    nofile: 65536
    # A core dump would hold the node's keys.
    core: 0
  healthcheck:
    test: [CMD, curl, --fail, --silent, --cacert, /etc/credence/ca.pem, "https://localhost:7400/readyz"]
    interval: 5s
    timeout: 5s
    start_period: 1m

services:
  # Founds the hive the first time, and renews its TLS certificate every time.
  found:
    <<: *container
    # It has to hand the new volumes to the nodes' user.
    user: root
    network_mode: none
    entrypoint: [sh, /scripts/found.sh]
    volumes:
      - ./found.sh:/scripts/found.sh:ro
      - ../certificate.sh:/scripts/certificate.sh:ro
      - ./facts:/facts:ro
      - shared:/etc/credence
      - admin:/var/lib/credence
      - node0:/volumes/node0
      - node1:/volumes/node1
      - node2:/volumes/node2
      - node3:/volumes/node3

  node0:
    <<: *node
    ports: ["127.0.0.1:7400:7400"]
    volumes: ["node0:/var/lib/credence", "shared:/etc/credence:ro", "./facts:/facts:ro"]
  node1:
    <<: *node
    ports: ["127.0.0.1:7401:7400"]
    volumes: ["node1:/var/lib/credence", "shared:/etc/credence:ro", "./facts:/facts:ro"]
  node2:
    <<: *node
    ports: ["127.0.0.1:7402:7400"]
    volumes: ["node2:/var/lib/credence", "shared:/etc/credence:ro", "./facts:/facts:ro"]
  node3:
    <<: *node
    ports: ["127.0.0.1:7403:7400"]
    volumes: ["node3:/var/lib/credence", "shared:/etc/credence:ro", "./facts:/facts:ro"]

  # The command line, logged in as the admin: docker compose run --rm cli status
  cli:
    <<: *container
    profiles: [tools]
    cap_drop: [ALL]
    entrypoint: [sh, /scripts/cli.sh]
    volumes: ["./cli.sh:/scripts/cli.sh:ro", "admin:/var/lib/credence", "shared:/etc/credence:ro"]

volumes:
  admin:
  shared:
  node0:
  node1:
  node2:
  node3:

# A hive of four nodes. docs/install.md explains how to found it, and makes the three objects that are left out here:
# the Secret credence-tls, and the ConfigMaps credence-facts and credence-network.
apiVersion: v1
kind: Service
metadata:
  name: credence
  labels: {app.kubernetes.io/name: credence}
spec:
  # Peers and clients address each node by name, and no node is ready before it has reached its peers.
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/name: credence}
  ports:
    - {name: api, port: 7400}
    - {name: peers, port: 7500}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: credence
  labels: {app.kubernetes.io/name: credence}
spec:
  serviceName: credence
  replicas: 4
  # A node becomes ready only with a quorum of its own release. Waiting for each pod in turn would therefore
  # stall both the first start and an upgrade.
  podManagementPolicy: Parallel
  updateStrategy: {type: OnDelete}
  selector:
    matchLabels: {app.kubernetes.io/name: credence}
  template:
    metadata:
      labels: {app.kubernetes.io/name: credence}
    spec:
      automountServiceAccountToken: false
      # They would fill the environment with variables that start with CREDENCE_.
      enableServiceLinks: false
      affinity:
        # The hive survives the loss of one node, so no machine may hold two.
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels: {app.kubernetes.io/name: credence}
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        # The default would open the keys to the group at every start, and a node refuses such a key.
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      initContainers:
        # Makes the node's keys and settings, once. The keys never leave its volume.
        - name: keys
          image: &image localhost/credence:0.1.0
          command:
            - sh
            - -ec
            - |
              if [ ! -e node/card.json ]; then
                credence node init --name "$POD" --address "$POD.credence:7500" --api 0.0.0.0:7400 \
                  --tls-certificate /etc/credence/tls/tls.crt --tls-key /etc/credence/tls/tls.key \
                  --facts /etc/credence/facts/facts.jsonl
              fi
              # Some storage drivers apply fsGroup themselves, at every mount.
              chmod -R go= node
          env:
            - name: POD
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
          securityContext: &restricted
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts: &mounts
            - {name: data, mountPath: /var/lib/credence}
            - {name: tmp, mountPath: /tmp}
            - {name: tls, mountPath: /etc/credence/tls, readOnly: true}
            - {name: facts, mountPath: /etc/credence/facts, readOnly: true}
            - {name: network, mountPath: /etc/credence/network, readOnly: true}
        # Logs the node's card and nothing else, and waits until the hive has been founded.
        - name: card
          image: *image
          command:
            - sh
            - -ec
            - |
              trap exit TERM
              cat node/card.json
              until [ -s /etc/credence/network/network.json ]; do sleep 2; done
          securityContext: *restricted
          volumeMounts: *mounts
      containers:
        - name: node
          image: *image
          args: [node, run, --network, /etc/credence/network/network.json, --log, json]
          ports:
            - {name: api, containerPort: 7400}
            - {name: peers, containerPort: 7500}
          # This suits the facts judge. A judge with language models needs several times as much memory.
          resources:
            requests: {cpu: 500m, memory: 512Mi}
          # A first start may download models, for which this allows half an hour.
          startupProbe:
            httpGet: {scheme: HTTPS, port: api, path: /livez}
            periodSeconds: 5
            failureThreshold: 360
          livenessProbe:
            httpGet: {scheme: HTTPS, port: api, path: /livez}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {scheme: HTTPS, port: api, path: /readyz}
            timeoutSeconds: 5
          securityContext: *restricted
          volumeMounts: *mounts
      volumes:
        - name: tmp
          emptyDir: {}
        - name: tls
          # 288 is 0440 in octal.
          secret: {secretName: credence-tls, defaultMode: 288}
        - name: facts
          configMap: {name: credence-facts}
        - name: network
          configMap: {name: credence-network, optional: true}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 20Gi}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: credence
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: credence}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: credence
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: credence}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: api}]
    - ports: [{port: peers}]
      from:
        - podSelector:
            matchLabels: {app.kubernetes.io/name: credence}

# Three replicas on one Redis. docs/deploy.md says what to change, and how to make the Secret.
apiVersion: v1
kind: ConfigMap
metadata:
  name: harbor-services
data:
  orders.config.json: |
    {
      "api": {"baseUrl": "http://orders.default.svc:8080"}
    }
  orders.spec.yaml: |
    openapi: 3.0.3
    info: {title: Orders, version: "1"}
    paths:
      /orders:
        get:
          operationId: listOrders
          summary: List orders
          responses:
            "200": {description: The orders}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: harbor
spec:
  replicas: 3
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels: {app.kubernetes.io/name: harbor}
  template:
    metadata:
      labels: {app.kubernetes.io/name: harbor}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      # Long enough for preStop, the drain and a run of 60 s.
      terminationGracePeriodSeconds: 90
      securityContext:
        runAsNonRoot: true
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: harbor
          image: registry.example.com/harbor:0.1.0
          ports:
            - {name: http, containerPort: 3333}
          envFrom:
            - secretRef: {name: harbor}
          env:
            - {name: HARBOR_PUBLIC_URL, value: "https://harbor.example.com"}
            - {name: HARBOR_ALLOWED_HOSTS, value: "harbor,harbor.default.svc,harbor.default.svc.cluster.local"}
            - {name: TOKEN_CACHE_TYPE, value: redis}
            - {name: IDEMPOTENCY_TYPE, value: redis}
            - {name: SANDBOX_TOTAL_MEMORY_MB, value: "512"}
          readinessProbe:
            httpGet: {path: /ready, port: http}
            periodSeconds: 2
          livenessProbe:
            httpGet: {path: /health, port: http}
            timeoutSeconds: 5
          lifecycle:
            # Lets every node learn that the pod is leaving before it stops listening.
            preStop:
              sleep: {seconds: 5}
          resources:
            requests: {cpu: 500m, memory: 512Mi}
            limits: {memory: 1536Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: services, mountPath: /etc/harbor/services, readOnly: true}
            - {name: state, mountPath: /var/lib/harbor}
      volumes:
        - name: services
          configMap:
            name: harbor-services
            # A key cannot hold a slash, so each file is given its place here.
            items:
              - {key: orders.config.json, path: orders/config.json}
              - {key: orders.spec.yaml, path: orders/spec.yaml}
        - name: state
          emptyDir: {}
---
apiVersion: v1
kind: Service
metadata:
  name: harbor
spec:
  selector: {app.kubernetes.io/name: harbor}
  ports:
    - {name: http, port: 80, targetPort: http}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: harbor
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: harbor}

# One replica, with everything on its volume. docs/deployment.md says which Secret it needs.
apiVersion: v1
kind: Service
metadata:
  name: bunrui
spec:
  selector: {app.kubernetes.io/name: bunrui, app.kubernetes.io/component: api}
  ports:
    - {name: http, port: 8000, targetPort: http}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: bunrui
spec:
  replicas: 1 # a second would have a registry of its own; see cluster.yaml
  serviceName: bunrui
  selector:
    matchLabels: {app.kubernetes.io/name: bunrui, app.kubernetes.io/component: api}
  template:
    metadata:
      labels: {app.kubernetes.io/name: bunrui, app.kubernetes.io/component: api}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      shareProcessNamespace: true # the pause container reaps orphaned processes
      terminationGracePeriodSeconds: 45 # preStop's 5, the drain's 20, and the last writes
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: api
          image: bunrui:0.3.0
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          args: [serve]
          env:
            - name: BUNRUI_API_KEY
              valueFrom:
                secretKeyRef: {name: bunrui, key: BUNRUI_API_KEY}
            - {name: BUNRUI_DRAIN_SECONDS, value: "20"}
            - {name: BUNRUI_MODEL_CACHE_MB, value: "256"}
            - {name: MPLCONFIGDIR, value: /tmp/matplotlib}
            - {name: XDG_CACHE_HOME, value: /data/cache} # loops compiled for this node outlive the pod
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
          ports:
            - {name: http, containerPort: 8000}
          resources:
            requests: {cpu: "1", memory: 4Gi}
            limits: {cpu: "2", memory: 4Gi} # a training may take three quarters of the memory
          startupProbe:
            httpGet: {path: /health/live, port: http}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: {path: /health/live, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: "/health/ready?only=predict", port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          lifecycle:
            preStop:
              sleep: {seconds: 5} # requests still come until every proxy has dropped the pod
      volumes:
        - {name: tmp, emptyDir: {}}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce] # a block device: SQLite's locks are not safe on NFS
        resources:
          requests: {storage: 10Gi}

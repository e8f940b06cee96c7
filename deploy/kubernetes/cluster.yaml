# Replicas on your PostgreSQL and S3, with Dask. docs/deployment.md says which Secrets they need.
apiVersion: v1
kind: ConfigMap
metadata:
  name: bunrui-dask
data:
  BUNRUI_DASK_ADDRESS: tls://bunrui-dask:8786
  BUNRUI_DASK_TLS_CA: /tls/tls.crt
  BUNRUI_DASK_TLS_CERT: /tls/tls.crt
  BUNRUI_DASK_TLS_KEY: /tls/tls.key
---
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
kind: Deployment
metadata:
  name: bunrui
spec:
  replicas: 2
  strategy:
    rollingUpdate: {maxUnavailable: 0}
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
            # Named, so that no replica starts without them and keeps models to itself.
            - name: BUNRUI_DATABASE_URL
              valueFrom:
                secretKeyRef: {name: bunrui, key: BUNRUI_DATABASE_URL}
            - name: BUNRUI_STORAGE_URL
              valueFrom:
                secretKeyRef: {name: bunrui, key: BUNRUI_STORAGE_URL}
          envFrom:
            - configMapRef: {name: bunrui-dask}
            - secretRef: {name: bunrui} # also AWS_*
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
            - {name: tls, mountPath: /tls, readOnly: true}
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
        - {name: data, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
        - name: tls
          secret: {secretName: bunrui-dask, defaultMode: 288} # 0440
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: bunrui
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: bunrui, app.kubernetes.io/component: api}
---
apiVersion: v1
kind: Service
metadata:
  name: bunrui-dask
spec:
  selector: {app.kubernetes.io/name: bunrui, app.kubernetes.io/component: scheduler}
  ports:
    - {name: dask, port: 8786, targetPort: dask}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: bunrui-scheduler
spec:
  replicas: 1
  strategy: {type: Recreate} # two at once would split the workers
  selector:
    matchLabels: {app.kubernetes.io/name: bunrui, app.kubernetes.io/component: scheduler}
  template:
    metadata:
      labels: {app.kubernetes.io/name: bunrui, app.kubernetes.io/component: scheduler}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      shareProcessNamespace: true # the pause container reaps orphaned processes
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: scheduler
          image: bunrui:0.3.0
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          args: [dask, scheduler]
          envFrom:
            - configMapRef: {name: bunrui-dask}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
            - {name: tls, mountPath: /tls, readOnly: true}
          ports:
            - {name: dask, containerPort: 8786}
          resources:
            requests: {cpu: 250m, memory: 2Gi}
            limits: {cpu: "1", memory: 2Gi}
          startupProbe: # no other, since Dask logs each probe as a failed handshake
            tcpSocket: {port: dask}
            periodSeconds: 2
            failureThreshold: 60
      volumes:
        - {name: data, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
        - name: tls
          secret: {secretName: bunrui-dask, defaultMode: 288} # 0440
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: bunrui-workers
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: bunrui, app.kubernetes.io/component: worker}
  template:
    metadata:
      labels: {app.kubernetes.io/name: bunrui, app.kubernetes.io/component: worker}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      shareProcessNamespace: true # the pause container reaps orphaned processes
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: worker
          image: bunrui:0.3.0
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          args: [dask, worker]
          envFrom:
            - configMapRef: {name: bunrui-dask}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
            - {name: tls, mountPath: /tls, readOnly: true}
          resources:
            requests: {cpu: "2", memory: 4Gi}
            limits: {cpu: "2", memory: 4Gi}
      volumes:
        - {name: data, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
        - name: tls
          secret: {secretName: bunrui-dask, defaultMode: 288} # 0440
---
# Dask runs whatever it is sent, so beside its TLS only Bunrui's pods may reach it.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: bunrui-dask
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: bunrui}
    matchExpressions:
      - {key: app.kubernetes.io/component, operator: In, values: [scheduler, worker]}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {app.kubernetes.io/name: bunrui}

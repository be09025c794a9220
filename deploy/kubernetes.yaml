# Set the image and the store, and then:
#
#   kubectl create secret generic rushline --from-literal=password=... --from-file=database-ca.pem
#   kubectl apply -f deploy/kubernetes.yaml
apiVersion: v1
kind: ConfigMap
metadata:
  name: rushline
data:
  rushline.toml: |
    store = "postgres://rushline@db.example/registration?sslmode=verify-full&sslrootcert=/etc/rushline/database-ca.pem"

    [server]
    # Requests still arrive for a moment after a pod is told to stop.
    drain_delay = "10s"
    drain_timeout = "30s"
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: rushline
spec:
  # Each takes at most two connections to the database, as does the extra pod of a rollout.
  replicas: 3
  strategy:
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
  selector:
    matchLabels:
      app.kubernetes.io/name: rushline
  template:
    metadata:
      labels:
        app.kubernetes.io/name: rushline
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "8081"
    spec:
      # Longer than `drain_delay` and `drain_timeout` together.
      terminationGracePeriodSeconds: 50
      automountServiceAccountToken: false
      # These would be variables named RUSHLINE_*, which are read as settings.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: rushline
      containers:
        - name: rushline
          image: registry.example/rushline:0.1.0
          # So that `kubectl exec deploy/rushline -- rushline …` finds the configuration too.
          workingDir: /etc/rushline
          env:
            - name: PGPASSWORD
              valueFrom:
                secretKeyRef:
                  name: rushline
                  key: password
          ports:
            - name: public
              containerPort: 8080
            - name: private
              containerPort: 8081
          # Neither probe fails while the database is away: that would take out every pod at once.
          startupProbe:
            httpGet:
              path: /readyz
              port: private
            periodSeconds: 1
            failureThreshold: 300
          readinessProbe:
            httpGet:
              path: /readyz
              port: private
            periodSeconds: 2
            timeoutSeconds: 2
          livenessProbe:
            httpGet:
              path: /healthz
              port: private
            periodSeconds: 10
            timeoutSeconds: 5
          resources:
            # No CPU limit: a pod that is throttled during its turn holds up all the others.
            requests:
              cpu: 500m
              memory: 256Mi
            limits:
              memory: 2Gi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: configuration
              mountPath: /etc/rushline
              readOnly: true
            - name: scratch
              mountPath: /tmp
      volumes:
        - name: configuration
          projected:
            sources:
              - configMap:
                  name: rushline
              - secret:
                  name: rushline
                  items:
                    - key: database-ca.pem
                      path: database-ca.pem
        - name: scratch
          emptyDir: {}
---
apiVersion: v1
kind: Service
metadata:
  name: rushline
spec:
  selector:
    app.kubernetes.io/name: rushline
  ports:
    - name: public
      port: 8080
      targetPort: public
    # Keep this one out of any Ingress.
    - name: private
      port: 8081
      targetPort: private
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: rushline
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: rushline

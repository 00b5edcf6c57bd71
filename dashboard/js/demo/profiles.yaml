# A made-up JupyterHub.
apiVersion: v1
kind: ConfigMap
metadata:
  name: jupyter-singleuser-profiles
data:
  jupyterhub-singleuser-profiles.yaml: |
    profiles:
      - name: globals
        resources:
          requests: { cpu: 1, memory: 2Gi }
          limits: { cpu: 2, memory: 4Gi }
      - name: training
        users: [team-llm, team-speech]
        node_tolerations:
          - { key: reserved, value: training, effect: NoSchedule }
        node_affinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              - matchExpressions:
                  - { key: pool, operator: In, values: [h100, cpu] }
      - name: rendering
        images: ["render-notebook:2"]
        node_affinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              - matchExpressions:
                  - { key: pool, operator: In, values: [l40s] }
    gpuTypes:
      - type: nvidia
        node_tolerations:
          - { key: nvidia.com/gpu, operator: Exists, effect: NoSchedule }
    sizes:
      - name: Small
        resources:
          requests: { cpu: 2, memory: 8Gi }
      - name: Medium
        resources:
          requests: { cpu: 8, memory: 32Gi }
      - name: Large
        resources:
          requests: { cpu: 24, memory: 120Gi }

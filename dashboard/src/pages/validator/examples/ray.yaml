apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: sweep
spec:
  entrypoint: python sweep.py
  rayClusterSpec:
    headGroupSpec:
      template:
        spec:
          containers:
            - { name: head, image: rayproject/ray }
    workerGroupSpecs:
      - groupName: gpu
        replicas: 2
        template:
          spec:
            containers:
              - name: worker
                image: rayproject/ray
                resources:
                  limits: { nvidia.com/gpu: 1 }
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: sweep-code

apiVersion: v1
kind: Pod
metadata: { name: task, namespace: team-a }
spec:
  containers:
    - { name: main, image: app, resources: { limits: { cpu: 3, memory: 1Gi }, claims: [{ name: gpu }] } }
  volumes:
    - { name: data, persistentVolumeClaim: { claimName: unbound-0 } }
  resourceClaims:
    - { name: gpu, resourceClaimTemplateName: own-0 }

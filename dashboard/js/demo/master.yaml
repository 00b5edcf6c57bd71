# A made-up site: a machine room, a cloud cluster, and a lab of workstations.
resource_manager:
  type: kubernetes
  cluster_name: onprem
  max_slots_per_pod: 8
  default_compute_resource_pool: shared
  default_aux_resource_pool: notebooks

task_container_defaults:
  checkpoint_gc_pod_spec:
    spec:
      nodeSelector:
        pool: cpu

resource_pools:
  - pool_name: h100
    description: Large training runs
    task_container_defaults:
      gpu_pod_spec:
        spec:
          nodeSelector:
            pool: h100
          tolerations:
            - &gpu { key: nvidia.com/gpu, operator: Exists }
            - { key: reserved, value: training, effect: NoSchedule }
          containers: &sized
            - name: determined-container
              resources:
                requests: { cpu: 8, memory: 64Gi }

  - pool_name: a100
    description: Fine-tuning
    task_container_defaults:
      gpu_pod_spec:
        spec:
          nodeSelector:
            pool: a100
          tolerations: [*gpu]
          containers: *sized

  - pool_name: shared
    description: Whatever is free, for anyone
    task_container_defaults:
      gpu_pod_spec:
        spec:
          affinity:
            nodeAffinity:
              requiredDuringSchedulingIgnoredDuringExecution:
                nodeSelectorTerms:
                  - matchExpressions:
                      - { key: pool, operator: In, values: [a100, l40s] }
          tolerations: [*gpu]
          containers:
            - name: determined-container
              resources:
                requests: { cpu: 4, memory: 16Gi }

  - pool_name: notebooks
    description: Interactive work, with or without a GPU
    task_container_defaults:
      cpu_pod_spec: &plain
        spec:
          affinity:
            nodeAffinity:
              requiredDuringSchedulingIgnoredDuringExecution:
                nodeSelectorTerms:
                  - matchExpressions:
                      - { key: pool, operator: In, values: [cpu, l40s] }
          containers:
            - name: determined-container
              resources:
                requests: { cpu: 2, memory: 8Gi }
      gpu_pod_spec: *plain

additional_resource_managers:
  - resource_manager:
      type: kubernetes
      cluster_name: cloud
      max_slots_per_pod: 4
      default_compute_resource_pool: shared
      default_aux_resource_pool: shared
    resource_pools:
      - pool_name: shared
        description: Overflow, on demand
        task_container_defaults:
          gpu_pod_spec:
            spec:
              tolerations: [*gpu]
      - pool_name: spot
        description: Cheap, and may be taken away
        task_container_defaults:
          gpu_pod_spec:
            spec:
              nodeSelector:
                pool: spot
              tolerations: [*gpu, { key: spot, operator: Exists }]

  - resource_manager:
      type: agent
      cluster_name: lab
      default_compute_resource_pool: desks
      default_aux_resource_pool: desks
    resource_pools:
      - pool_name: desks
        description: Workstations that run Determined's own agent

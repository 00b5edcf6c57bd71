# Values for the Zero to JupyterHub chart, on the nodes of cluster.json.
singleuser:
  profileList:
    - display_name: CPU only
      default: true
      kubespawner_override:
        cpu_guarantee: 1
        mem_guarantee: 4G
    - display_name: GPU
      kubespawner_override:
        cpu_guarantee: 2
        mem_guarantee: 8G
      profile_options:
        model:
          display_name: Model
          choices:
            t4:
              display_name: T4
              default: true
              kubespawner_override:
                node_selector: { model: t4 }
            a100:
              display_name: A100
              kubespawner_override:
                node_selector: { model: a100 }
                tolerations:
                  - { key: team, value: ml, effect: NoSchedule }
        number:
          display_name: GPUs
          choices:
            one:
              display_name: One
              kubespawner_override:
                extra_resource_limits: { nvidia.com/gpu: 1 }
            whole:
              display_name: Eight
              kubespawner_override:
                extra_resource_limits: { nvidia.com/gpu: 8 }

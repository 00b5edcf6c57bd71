- id: slotwise
  name: slotwise
  description: Checks that task configs and manifests would start. It needs `slotwise` on the PATH.
  entry: slotwise check --skip-unknown
  language: system
  types_or: [yaml, json]
  # One run loads the cluster once.
  require_serial: true

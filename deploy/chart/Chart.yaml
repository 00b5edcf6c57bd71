apiVersion: v2
name: slotwise
description: Slot counts and config checks for GPU pools, for everyone on a cluster
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0"

apiVersion: v2
name: perfcmp
description: A flight recorder for CPU contention, on every node
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">= 1.30.0-0"

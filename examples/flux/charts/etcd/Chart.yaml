apiVersion: v2
name: etcd
version: 1.0.0

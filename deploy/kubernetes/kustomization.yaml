apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [workers.yaml]
images:
  - {name: patternstream, newName: patternstream, newTag: 0.1.0} # where you pushed it
# The map's name holds a hash, so a change of settings restarts the workers.
configMapGenerator:
  - {name: patternstream, files: [streams.toml]}

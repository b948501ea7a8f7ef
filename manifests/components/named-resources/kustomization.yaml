# The hooks list their resources, since GKE Autopilot refuses a wildcard. List this before `fail-closed`.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target: {kind: MutatingWebhookConfiguration, name: draftmark}
    path: mutating.yaml
  - target: {kind: ValidatingWebhookConfiguration, name: draftmark}
    path: validating.yaml

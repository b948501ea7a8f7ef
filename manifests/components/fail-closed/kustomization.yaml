# A write that needs a verdict is refused while no replica answers. The second validating hook only
# warns, and stays open.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target: {kind: (Mutating|Validating)WebhookConfiguration, name: draftmark}
    patch: |-
      - {op: replace, path: /webhooks/0/failurePolicy, value: Fail}

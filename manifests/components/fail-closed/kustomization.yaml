# A write that needs a verdict is refused while no replica answers. Two hooks stay open: `advise` only
# warns, and `nodes` takes over the writes that a new node may be waiting for.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target: {kind: MutatingWebhookConfiguration, name: draftmark}
    path: mutating.yaml
  - target: {kind: ValidatingWebhookConfiguration, name: draftmark}
    path: validating.yaml
replacements:
  - source: {kind: ValidatingWebhookConfiguration, name: draftmark, fieldPath: webhooks.0.rules}
    targets:
      - select: {kind: ValidatingWebhookConfiguration, name: draftmark}
        fieldPaths: [webhooks.2.rules]

apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "draftmark.metadata" (list . "draftmark") | nindent 2 }}
data:
  config.yaml: |
    {{- include "draftmark.config" . | nindent 4 }}

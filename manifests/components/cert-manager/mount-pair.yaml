# The `test` stops the build if the base's arguments move.
- {op: test, path: /spec/template/spec/containers/0/args/6, value: --manage-certs}
- {op: replace, path: /spec/template/spec/containers/0/args/6, value: --tls-cert=/etc/draftmark-tls/tls.crt}
- {op: add, path: /spec/template/spec/containers/0/args/7, value: --tls-key=/etc/draftmark-tls/tls.key}
- op: add
  path: /spec/template/spec/containers/0/volumeMounts/-
  value: {name: tls, mountPath: /etc/draftmark-tls, readOnly: true}
- op: add
  path: /spec/template/spec/volumes/-
  value: {name: tls, secret: {secretName: draftmark-tls}}

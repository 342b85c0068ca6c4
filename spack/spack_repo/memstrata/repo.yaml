repo:
  namespace: memstrata
  api: v2.0

variable "password" {
  type      = string
  ephemeral = true
}

resource "helm_release" "db" {
  name             = "db"
  namespace        = "data"
  create_namespace = true
  repository       = "oci://registry.example.com/charts"
  chart            = "postgres"
  version          = "1.4.2"

  values          = [yamlencode({ replicas = 3 })]
  set_wo          = [{ name = "auth.password", value = var.password, type = "string" }]
  set_wo_revision = 1

  wait_ready = true
  drift      = { policy = "correct" }
}
